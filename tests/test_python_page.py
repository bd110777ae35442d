import json
import os
import pkgutil
import re
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

DOCS = Path(__file__).parents[1] / "docs"


def test_the_examples_run_one_after_another(tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "python.md").read_text(encoding="utf-8"), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    names = {}
    exec("\n".join(examples), names)
    assert names["result"].as_json()["findings"][0]["fault"] == "outer_race"
    assert names["here"].count("outer_race") > 25
    assert names["scores"][0].summary()["accuracy"] == 1
    np.savez("new.npz", DE=names["samples"], rate_hz=12_000)
    replay = ["fanwatch", "replay", "new.npz", "--model", "rig.onnx", "--speed", "max", "--json"]
    events = map(json.loads, subprocess.check_output(replay).splitlines())
    assert names["here"] == [event["fault"] for event in events if event["type"] == "window"]


@pytest.mark.parametrize("page", ["python", "papers"])
def test_every_name_imports_as_it_is_given(page):
    for name in re.findall(r"`(edge(?:\.\w+)+)", (DOCS / f"{page}.md").read_text(encoding="utf-8")):
        assert pkgutil.resolve_name(name)
