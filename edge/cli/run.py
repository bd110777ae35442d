"""`fanwatch run`: the daemon."""

from typer import Typer

from edge.cli import options

app = Typer()


@app.command()
def run(
    config_file: options.RequiredConfigFile,
    state: options.State = None,
    web: options.Web = None,
    as_json: options.Json = False,
) -> None:
    """Watch a fan through an NI DAQ, until stopped."""
    from edge.acquire.daq import DaqSource
    from edge.cli.live import fitting_model, open_rig
    from edge.cli.watching import JsonDisplay, LogDisplay, watch
    from edge.config import override
    from edge.store.folder import state_folder

    config, plan = open_rig(config_file)
    model = fitting_model(config_file, config, plan)
    config = override(config, web={"port": web})
    display = JsonDisplay() if as_json else LogDisplay()
    watch(config, DaqSource(plan), model, state_folder(config, state), "live", display)
