"""`fanwatch train` and `fanwatch evaluate`."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from edge.cli import options
from edge.cli.output import console, print_json, print_table
from edge.errors import ConfigError

if TYPE_CHECKING:
    from edge.train.datasets import Dataset
    from edge.train.scores import Score

app = Typer()

Source = Annotated[str, Argument(metavar="DATASET", help="cwru, sim-fan, a folder or a manifest.")]
Split = Annotated[
    str | None,
    Option(
        metavar="bearing|condition|recording|time|random",
        help="What the test holds out. By default, the strictest choice that the data allows.",
    ),
]
ModelRate = Annotated[
    float | None,
    Option(
        metavar="HZ",
        min=100,
        max=1e6,
        help="The model's sample rate. By default 12,000, or less if the recordings need it.",
    ),
]
Dimension = Annotated[
    str | None, Option("--m", metavar="M,...", help="RCmvMAAPE's embedding dimension. By default 5.")
]
Delay = Annotated[str | None, Option(metavar="D,...", help="Its delay, in samples. By default 1.")]
Weight = Annotated[
    str | None, Option("--A", "--a", metavar="A,...", help="Its weight of amplitude, 0 to 1. By default 0.5.")
]
Scales = Annotated[str | None, Option(metavar="S,...", help="Its highest scale. By default 20.")]
Keep = Annotated[
    str | None, Option(metavar="N,...", help="How many features mRMR keeps. For rcmvmaape, by default 9.")
]
_RECIPES = "robust, rcmvmaape, entropy, vmd or an installed recipe"
RecipeName = Annotated[str, Option(metavar="R", help=f"Which features to measure: {_RECIPES}.")]
_MOST_COLUMNS = 4
_CLASSIFIERS = "kelm, svm or logistic; by default the recipe's own"


@app.command()
def train(
    dataset: Source,
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="MODEL.onnx", help="The file to write. By default DATASET.onnx."),
    ] = None,
    recipe: RecipeName = "robust",
    classifier: Annotated[str | None, Option(metavar="C", help=f"{_CLASSIFIERS}.")] = None,
    split: Split = None,
    m: Dimension = None,
    delay: Delay = None,
    weight: Weight = None,
    scales: Scales = None,
    keep: Keep = None,
    other_speeds: Annotated[
        bool, Option(help="Give verdicts, but no alarms, from half to twice a trained speed.")
    ] = True,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    rpm: options.Rpm = None,
    bearing: options.Bearing = None,
    orders: options.Orders = None,
    model_rate: ModelRate = None,
    config_file: options.ConfigFile = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Train a model on labelled recordings, and write it with its card."""
    from edge.config import load_config
    from edge.train import training
    from edge.train.scores import settings_text

    if out:
        training.check_target(out)
    config, settings = load_config(config_file), numbers(m=m, delay=delay, A=weight, scales=scales, keep=keep)
    with open_dataset(
        dataset,
        channels=channels,
        rate_hz=rate,
        unit=unit,
        rpm=rpm,
        bearing=bearing,
        orders=orders,
        model_rate_hz=model_rate,
        config=config,
    ) as data:
        out = out or Path(f"{data.name}.onnx")
        training.check_target(out)
        trained = training.train(data, recipe, classifier, split, seed, show_progress, settings, other_speeds)
    card = trained.save(out)
    if as_json:
        summaries = [score.summary() for score in trained.scores]
        compared = [score.summary() for score in trained.combinations]
        files = {"model": str(out), "card": str(card), "model_settings": trained.settings}
        print_json({**files, **summaries[0], "scores": summaries, "combinations": compared})
    else:
        if trained.combinations:
            print_table(*_rows(trained.combinations), title="Each combination")
        _show(trained.scores)
        if trained.combinations:
            console().print(f"The saved model has {settings_text(trained.settings)}.")
        console().print(f"Wrote {out} and its card, {card}.")


@app.command()
def evaluate(
    dataset: Source,
    recipe: Annotated[
        list[str] | None, Option(metavar="R,...", help=f"Which features to measure: {_RECIPES}.")
    ] = None,
    classifier: Annotated[list[str] | None, Option(metavar="C,...", help=f"{_CLASSIFIERS}.")] = None,
    split: Split = None,
    m: Dimension = None,
    delay: Delay = None,
    weight: Weight = None,
    scales: Scales = None,
    keep: Keep = None,
    model: options.ModelName = None,
    channels: options.Channels = None,
    rate: options.Rate = None,
    unit: options.Unit = None,
    rpm: options.Rpm = None,
    bearing: options.Bearing = None,
    orders: options.Orders = None,
    model_rate: ModelRate = None,
    config_file: options.ConfigFile = None,
    seed: options.Seed = 0,
    report: options.Report = None,
    as_json: options.Json = False,
) -> None:
    """Compare recipes and classifiers on held-out recordings, or score a saved --model."""
    from edge.config import load_config
    from edge.diagnose.classifier import load_model
    from edge.train import training

    settings = numbers(m=m, delay=delay, A=weight, scales=scales, keep=keep)
    if model and any((recipe, classifier, split, settings, bearing, orders, model_rate)):
        raise ConfigError("--model is scored as it was saved; leave out the options that say how to train")
    saved, config = load_model(model) if model else None, load_config(config_file)
    names: Sequence[str] | None = options.split_channels(channels)
    if saved:
        names, model_rate = names or config.model.channels or saved.channels, saved.rate_hz
    with open_dataset(
        dataset,
        channels=names,
        rate_hz=rate,
        unit=unit,
        rpm=rpm,
        bearing=bearing,
        orders=orders,
        model_rate_hz=model_rate,
        config=config,
    ) as data:
        if saved:
            scores = [training.evaluate_model(saved, data, show_progress)]
        else:
            recipes, classifiers = _listed(recipe) or "robust", _listed(classifier) or None
            scores = training.evaluate(data, recipes, classifiers, split, seed, show_progress, settings)
    if as_json:
        for score in scores:
            print_json(score.summary())
    else:
        _show(scores)
    if report:
        _report(report, scores)


@contextmanager
def open_dataset(source: str, **choices: Any) -> Iterator["Dataset"]:
    from edge.train.datasets import load_dataset

    if source != "sim-fan":
        yield load_dataset(source, **choices)
        return
    from hwsim.seeded import CREDIT, write_dataset

    with TemporaryDirectory() as folder:
        yield replace(load_dataset(write_dataset(Path(folder)), **choices), name=source, credit=CREDIT)


def numbers(**given: str | None) -> dict[str, list[float]]:
    """The options that were given, each as its list of numbers."""
    lists: dict[str, list[float]] = {}
    for name, text in given.items():
        try:
            lists |= {} if text is None else {name: [float(each) for each in text.split(",")]}
        except ValueError:
            raise ConfigError(f"--{name} {text}: give a number, or several with commas between") from None
    return lists


def _listed(values: list[str] | None) -> list[str]:
    return list(dict.fromkeys(name.strip() for value in values or () for name in value.split(",")))


def show_progress(items: Iterable[Any], count: int, job: str) -> Iterable[Any]:
    """A bar on a terminal, and a line in the log otherwise."""
    import structlog
    from rich.progress import track

    if sys.stderr.isatty():
        yield from track(items, job, count, console=console(stderr=True))
    else:
        yield from items
        structlog.get_logger().info("step done", step=job, parts=count)


def _rows(scores: Sequence["Score"]) -> tuple[list[str], list[list[str]]]:
    """A few scores get a column each. Many, or those of different settings, get a row each."""
    from edge.train.scores import HEADINGS, share_text

    if len(scores) > _MOST_COLUMNS or any(score.settings != scores[0].settings for score in scores):
        return _a_row_each(scores)
    summaries = [score.summary() for score in scores]
    header = ["", *(score.method for score in scores)]
    rows = [
        [heading, *(share_text(summary[key]) for summary in summaries)] for key, heading in HEADINGS.items()
    ]
    return header, [["Test", *(score.title for score in scores)], *rows]


def _a_row_each(scores: Sequence["Score"]) -> tuple[list[str], list[list[str]]]:
    """With only the main shares, as a terminal is narrow."""
    from edge.train.scores import HEADINGS, settings_text, share_text

    keys = "all_right", "accuracy", "wrong", "healthy_wrong"
    one_method = len({(score.recipe, score.classifier) for score in scores}) == 1
    rows = []
    for score in scores:
        name, summary = settings_text(score.settings) if one_method else score.method, score.summary()
        rows.append([name, *(share_text(summary[key]) for key in keys)])
    return [scores[0].title, *(HEADINGS[key] for key in keys)], rows


def _notes(scores: Sequence["Score"]) -> list[str]:
    return list(dict.fromkeys(note for score in scores for note in score.notes))


def _show(scores: Sequence["Score"]) -> None:
    print_table(*_rows(scores), title=scores[0].dataset)
    for note in _notes(scores):
        console().print(note)


def _report(path: Path, scores: Sequence["Score"]) -> None:
    from edge.web import plots
    from edge.web.report import Section, Table, write_report

    figures = [plots.confusion(score.method, *score.confusion()) for score in scores]
    sections = [Section("Scores", [Table(*_rows(scores)), *_notes(scores)]), Section("Verdicts", figures)]
    write_report(path, f"Evaluation on {scores[0].dataset}", sections)
