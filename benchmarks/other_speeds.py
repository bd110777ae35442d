"""Models at a speed or load that they were not trained at, and what entropy adds to the default recipe.

python -m benchmarks.other_speeds

Needs FANWATCH_DATA with the folders cwru and uestc.
"""

from collections import Counter
from dataclasses import replace
from itertools import product
from unittest.mock import patch

import numpy as np

from edge.diagnose.classifier import Classifier
from edge.formats import open_recording
from edge.train import cwru
from edge.train.datasets import Dataset, dataset_from_arrays, load_dataset
from edge.train.scores import HEADINGS, share_text
from edge.train.training import evaluate, evaluate_model, train
from hwsim.fan import FAULTS, Design, SimulatedFan

LABELS = {"N": "normal", "I": "inner_race", "O": "outer_race", "B": "ball"}
OTHER_FAN = Design(rpm=1190, blades=10, orders=(6.9, 5.1, 3.25, 0.425))
"""Unlike the simulated fans on which the method was designed."""


def uestc() -> Dataset:
    paths = sorted((cwru.folder().parent / "uestc").glob("*.mat"))
    recordings = [open_recording(path, rate_hz=20_000).read() for path in paths]
    labels, rpms = [LABELS[path.name[0]] for path in paths], [int(path.name.split("_")[1]) for path in paths]
    return dataset_from_arrays(recordings, labels, 20_000, rpm=rpms, conditions=rpms)


def simulated(slower_rpm: float = 890) -> Dataset:
    runs, recordings = list(product(("normal", "normal", *FAULTS), (OTHER_FAN.rpm, slower_rpm))), []
    for place, (label, rpm) in enumerate(runs):
        fan = SimulatedFan(11, rpm=rpm, design=OTHER_FAN)
        fan.read(1000 * (place + 1))
        if label != "normal":
            fan.set_fault(label)
        recordings.append(fan.read(100_000))
    labels, rpms = zip(*runs, strict=True)
    return dataset_from_arrays(recordings, labels, fan.stream.rate_hz, rpm=rpms, conditions=rpms)


def show(title: str, dataset: Dataset, recipe: str, split: str = "condition") -> None:
    summary = evaluate(dataset, recipe, split=split)[0].summary()
    print(
        f"{title}, {split}:", ", ".join(f"{key} {share_text(summary[key])}" for key in HEADINGS), flush=True
    )


def unmet_faults(dataset: Dataset) -> None:
    """Each fault is left out of a model in turn, and then shown to it at the other speed."""
    verdicts: Counter[str] = Counter()
    for fault, rpm in product(("inner_race", "outer_race", "ball"), (800, 1200)):
        known = [each for each in dataset.examples if each.label.fault != fault and each.entry.rpm == rpm]
        unmet = [each for each in dataset.examples if each.label.fault == fault and each.entry.rpm != rpm]
        model = Classifier(train(replace(dataset, examples=tuple(known)), split="time").model)
        for _, verdict in evaluate_model(model, replace(dataset, examples=tuple(unmet))).outcomes:
            verdicts[verdict.fault if verdict.fault in ("normal", "unknown") else "another fault"] += 1
    shares = (f"{name} {count / verdicts.total():.0%}" for name, count in verdicts.items())
    print("UESTC, a fault never met, at a new speed:", ", ".join(shares))


if __name__ == "__main__":
    datasets = {"UESTC": uestc(), "simulated": simulated(), "CWRU": load_dataset("cwru")}
    for name, dataset in datasets.items():
        for split in ("condition", "bearing") if name == "CWRU" else ("condition",):
            for recipe in ("robust", "entropy", "rcmvmaape"):
                show(f"{name}, {recipe}", dataset, recipe, split)
            with patch("edge.features.entropy.curve", return_value=np.zeros(20)):
                show(f"{name}, robust without entropy", dataset, "robust", split)
    for slower_rpm in (1020, 680):
        show(f"simulated, {slower_rpm} rpm, robust", simulated(slower_rpm), "robust")
    unmet_faults(datasets["UESTC"])
