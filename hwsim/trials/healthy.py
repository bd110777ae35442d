"""A healthy fan that starts, stops, trips and changes speed. Every alarm is false, but a true `stopped`."""

from collections.abc import Callable

from hwsim.machine.drawing import draw_fan, pick
from hwsim.trials.site import Site

SHORT_S = 1800
LONG_EVERY = 301
"""One seed in this many runs for days. The number is odd, so those fans are of all four kinds."""
LONG_S = 48 * 3600
FEW_SENSORS = (1,) * 20 + (2,) * 16 + (3, 4, 6, 12)
"""The time that a trial takes grows with the sensors, so most fans have few."""
STOPPED_WITHIN_S = 45
"""The time in which `stopped` must come, after the fan has slowed to a quarter of its speed."""


def life_s(seed: int) -> int:
    return LONG_S if seed % LONG_EVERY == LONG_EVERY - 1 else SHORT_S


def healthy_trial(seed: int, run_s: int | None = None, tell: Callable[[str], None] | None = None) -> Site:
    """Run one healthy fan.

    One that runs for days keeps the default baseline, and changes its duty only every few hours.
    """
    run_s, long = run_s or life_s(seed), life_s(seed) == LONG_S
    fan = draw_fan(seed, None, (1, 2) if long else FEW_SENSORS)
    site = Site(seed, fan, 24 if long or seed % 3 == 0 else 0.08, tell)
    random, longest_s = site.random, 4 * 3600 if long else 600
    duties = [1.0] * (4 if long else 1) + [random.uniform(0.5, 1) for _ in range(2)]

    def go(seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        return site.go(min(seconds, run_s - site.second), until)

    while not go(random.uniform(20, longest_s), lambda: site.second >= run_s):
        match pick(random, ("stop", "trip", "restart", "stay", *["duty"] * 4 * fan.inverter)):
            case "restart":
                site.restart()
            case "stop" | "trip" as how:
                bring_to_rest(site, how == "trip")
                go(300, lambda: site.speed < 0.26)
                if not go(STOPPED_WITHIN_S, site.tells_of_a_stop) and site.second < run_s:
                    site.count("stops missed")
                go(random.uniform(5, 60))
                go(site.set_speed(pick(random, duties) if fan.inverter else 1))
            case "duty":
                go(site.set_speed(pick(random, duties) if random.random() < 0.8 else random.uniform(0.45, 1)))
    site.counts["seconds"] = site.second
    return site


def bring_to_rest(site: Site, trips: bool) -> None:
    """After a trip, the plant may or may not take back its run command."""
    if not trips:
        site.set_speed(0)
        return
    random = site.random
    windmills_at, time_constant_s, commanded = (
        random.uniform(0, 0.25),
        random.uniform(4, 20),
        random.random() < 0.5,
    )
    for drive in site.machine.drives.values():
        drive.trip(windmills_at, time_constant_s)
        drive.commanded = commanded
    site.count("trips", f"to {windmills_at:.0%}")
