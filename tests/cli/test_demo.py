def test_the_subscriber_sees_the_fault_come_and_go(fanwatch):
    result = fanwatch("demo", "--seconds", 1, "--json")

    assert result.code == 0
    alarms = [line for line in result.json if line["type"] == "alarm" and line["change"] != "updated"]
    assert [(alarm["kind"], alarm["active"]) for alarm in alarms] == [
        ("inner_race", True),
        ("inner_race", False),
    ]
    assert 6 < alarms[0]["time_s"] < 18 < alarms[1]["time_s"]
    faults = [line["fault"] for line in result.json if line["type"] == "window"]
    assert faults[0] == faults[-1] == "normal"


def test_the_story_is_told_in_order(fanwatch):
    out = fanwatch("demo", "--seconds", 1).out
    assert out.index("begins to spall") < out.index("ALARM  inner_race") < out.index("cleared  inner_race")
