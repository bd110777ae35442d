"""From a folder of recordings to a model, and proof that the daemon gives the same verdicts.

    python examples/train_and_check.py [FOLDER]

Without a folder it records a few simulated fans.
"""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.diagnose.classifier import load_model
from edge.train.datasets import load_dataset
from edge.train.training import train
from hwsim.seeded import write_dataset

with TemporaryDirectory() as scratch:
    source = sys.argv[1] if sys.argv[1:] else write_dataset(Path(scratch), ["outer_race"], speeds=(0.96, 1.0))
    dataset = load_dataset(source)
    trained = train(dataset)
    trained.save(path := Path(scratch, "rig.onnx"))
    print(trained.card)

    model, recording = load_model(path), dataset.examples[-1]
    here = [verdict and verdict.fault for verdict in map(model.classify, recording.windows(model.rate_hz))]

    replay = ["replay", str(recording.entry.file), "--model", str(path), "--speed", "max", "--json"]
    lines = subprocess.check_output(
        [Path(sysconfig.get_path("scripts"), "fanwatch"), *replay], text=True
    ).splitlines()
    there = [event["fault"] for event in map(json.loads, lines) if event["type"] == "window"]

if here != there:
    sys.exit(f"Python says {here}, and the daemon {there}.")
print(f"The daemon gives the same verdict on all {len(here)} windows of {recording.entry.file.name}.")
