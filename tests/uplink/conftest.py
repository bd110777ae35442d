import pytest

from edge.uplink import inflight, sender
from testbed.uplink import UplinkRig


@pytest.fixture
def start(request, tmp_path, monkeypatch):
    """Starts a fan's uplink, with the waits between retries cut short."""
    monkeypatch.setattr(sender, "LAST_RETRY_S", 0.1)
    fans, protocol = [], "5"
    if "broker" in request.fixturenames:
        protocol = request.getfixturevalue("broker").protocol
    # The embedded broker is too slow for so short a wait.
    if protocol == "5":
        monkeypatch.setattr(inflight, "READ_BACK_S", 0.5)

    def start(url, folder="state", **settings):
        fans.append(UplinkRig(tmp_path / folder, url, **{"protocol": protocol} | settings))
        return fans[-1]

    yield start
    for fan in fans:
        fan.close()


@pytest.fixture(params=["json", "sparkplug"])
def dialect(request):
    return request.param
