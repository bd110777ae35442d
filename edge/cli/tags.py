"""`fanwatch tags`: the tag list and the JSON Schema, for the integrator."""

import json
import sys
from typing import Annotated

from typer import Option, Typer

from edge.cli import options
from edge.cli.output import print_json

app = Typer()


@app.command()
def tags(
    config_file: options.ConfigFile = None,
    channels: Annotated[
        str | None, Option(metavar="A,B", help="Channel names, instead of --config's.")
    ] = None,
    schema: Annotated[bool, Option("--schema", help="Print the JSON Schema of the messages.")] = False,
    as_json: Annotated[bool, Option("--json/--csv", help="One JSON object a line, or CSV.")] = False,
) -> None:
    """List every tag, with its MQTT topic, Modbus address and OPC UA node."""
    from edge.config import load_config, override
    from edge.plc.addresses import displaced
    from edge.plc.taglist import with_server_columns
    from edge.store.spreadsheet import write_csv
    from edge.uplink.payloads import json_schema
    from edge.uplink.taglist import tag_list

    if schema:
        print(json.dumps(json_schema(), indent=None if as_json else 2))
        return
    config = load_config(config_file)
    if names := options.split_channels(channels):
        config = override(config, channels=[{"name": name} for name in names])
    if not config.channels:
        advice = f"add [[channels]] to {config_file}" if config_file else "give --config"
        print(f"No channels are configured, so their tags are missing; {advice}.", file=sys.stderr)
    names = tuple(sensor.name for sensor in config.channels)
    if config.modbus and (moved := ", ".join(displaced(config, names))):
        advice = "Add new channels at the end of the list, so that no address moves."
        print(f"The usual Modbus address of {moved} is taken by another channel. {advice}", file=sys.stderr)
    rows = with_server_columns(list(tag_list(config, names)), config, names)
    if as_json:
        for row in rows:
            print_json(row)
    else:
        write_csv(sys.stdout, list(rows[0]), (map(_cell, row.values()) for row in rows))


def _cell(value: object) -> object:
    return ", ".join(f"{code}={word}" for word, code in value.items()) if isinstance(value, dict) else value
