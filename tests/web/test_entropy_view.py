"""The Entropy view with a model. `test_views.py` has it in a browser, without one."""

import base64
from types import SimpleNamespace

import numpy as np

from edge.acquire.windows import cut_windows
from edge.alarms.verdicts import ModelWitness
from edge.diagnose.classifier import load_model
from edge.records import Block
from edge.web.views.entropy import view
from hwsim.fan import SimulatedFan


def test_the_curve_lies_in_the_band_of_the_class_that_the_model_names():
    model, fan = load_model("sim-fan"), SimulatedFan(4)
    fan.set_fault("misalignment")
    witness = ModelWitness(model, 0.17)
    windows = list(cut_windows([Block(fan.stream, 0, fan.read(20_000))], [0, 1]))
    for window in windows:
        witness.assess(model.classify(window), window.end_s, True, lambda kind: None)
    now = np.mean([window.entropy for window in windows], axis=0)
    status = witness.status(windows[-1].end_s, fresh=True)
    request = SimpleNamespace(
        update=SimpleNamespace(model=status, value=lambda tag: now[int(tag.split("_")[1]) - 1]),
        frame=SimpleNamespace(notes=SimpleNamespace(entropy_band=(now - 0.4, now + 0.4))),
        trends=lambda: SimpleNamespace(figures=lambda *_, **__: []),
        period=lambda seconds: None,
        choice=SimpleNamespace(has_period=False),
    )
    (curve,), (facts, bars, last_minute), _ = (section.parts for section in view(request))
    assert {"Baseline", "normal", "misalignment", "outer race", "Now"} < {each["name"] for each in curve.data}
    low, high = status.entropy_bands["misalignment"]
    assert ((low < now) & (now < high)).all()
    assert facts == {"Model": model.identity, "Agreed verdict": "misalignment"}
    percent = np.frombuffer(base64.b64decode(bars.data[0]["y"]["bdata"]), "<f4")
    assert dict(zip(bars.data[0]["x"], percent, strict=True))["misalignment"] > 90
    assert len(last_minute.data[0]["y"]) == len(windows)
