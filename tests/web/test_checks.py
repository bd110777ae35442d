"""The Checks view, in real browsers."""

from tests.web.desk import in_chromium


@in_chromium
def test_the_checks_say_what_claimed_each_and_how_near_it_is(desk, rig):
    desk.go(view="checks", channel=rig.channel_names[0])
    desk.wait_for("depth at the outer race's rate")
    rows = [row.split("\t") for row in desk.tab.locator("main table").inner_text().splitlines()]
    by_name = {row[0]: row for row in rows}
    depth, velocity = by_name["depth at the outer race's rate"], by_name["velocity"]
    assert depth[-1] == "outer race" and float(depth[-2].removesuffix(" %")) >= 100
    assert (velocity[2], velocity[5]) == ("mm/s", "7.1")
