"""Training: its time and memory as the data grows, and what a model costs the daemon a window.

python -m benchmarks.training
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import psutil
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from benchmarks.running import sampled
from benchmarks.timing import race
from edge.acquire.windows import Window
from edge.diagnose.classifier import load_model
from edge.dsp.entropy import rcmvmaape
from edge.formats import open_recording
from edge.train import cwru
from edge.train.kelm import squared_distances
from edge.train.tuning import held_out_scores


def a_window() -> None:
    for name in ("cwru", "sim-fan"):
        model = load_model(name)
        window = Window(np.random.default_rng(0).standard_normal((2, 2048)), model.rate_hz)
        features = model.features(window)
        jobs = {
            "entropy": lambda window=window: rcmvmaape(window.samples),
            "other features and verdict": lambda model=model, window=window: model.classify(window),
            "verdict alone": lambda model=model, features=features: model.judge(features),
        }
        print(f"{name}, µs a window:", ", ".join(f"{job} {1e6 * s:.0f}" for job, s in race(jobs).items()))


def a_tuning_step() -> None:
    rows, targets = np.random.default_rng(0).standard_normal((252, 9)), np.tile(np.eye(9), (28, 1))
    kernel = np.exp(-squared_distances(rows, rows) / 9)
    peer = KernelRidge(alpha=0.01, kernel="precomputed")
    jobs = {
        "fanwatch": lambda: held_out_scores(kernel.copy(), 100, targets),
        "scikit-learn": lambda: cross_val_predict(peer, kernel, targets, cv=LeaveOneOut()),
    }
    print(
        "KELM leave-one-out, 252 rows, ms:",
        ", ".join(f"{job} {1e3 * s:.1f}" for job, s in race(jobs).items()),
    )


def longer(folder: Path, times: int) -> Path:
    """The CWRU set with each record repeated, under a little noise so that no two windows are alike."""
    rows, random = ["file,label,severity,condition,bearing,rpm"], np.random.default_rng(0)
    for entry in cwru.entries("cwru"):
        recording = open_recording(entry.file, channels=["DE", "FE"])
        samples = np.tile(recording.read(), times)
        samples += random.normal(0, 1e-3, samples.shape)
        name = f"{entry.file.stem}.npz"
        np.savez(folder / name, DE=samples[0], FE=samples[1], rate_hz=recording.stream.rate_hz)
        rows.append(
            f"{name},{entry.label},{entry.severity or ''},{entry.condition},{entry.bearing},{entry.rpm}"
        )
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder


def training(title: str, dataset: object, scratch: Path) -> None:
    def memory(process: psutil.Process) -> int:
        return sum(each.memory_info().rss for each in (process, *process.children(True)))

    words = ["train", dataset, "--bearing", "6205", "--out", scratch / "model.onnx"]
    cpu = sum(os.times()[2:4])
    wall, sizes = sampled(words, memory, 0.1)
    cpu = sum(os.times()[2:4]) - cpu
    print(f"{title}: {wall:.1f} s, {cpu:.1f} s of CPU, {max(sizes) / 1e6:.0f} MB over all its processes")


if __name__ == "__main__":
    a_window()
    a_tuning_step()
    with tempfile.TemporaryDirectory() as folder:
        training("train cwru", "cwru", Path(folder))
        training("ten times the data", longer(Path(folder), 10), Path(folder))
