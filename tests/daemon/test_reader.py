from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

from edge.acquire.clock import Clock
from edge.daemon import reader
from edge.daemon.intake import Intake
from edge.daemon.reader import BACKLOG_S, SILENT, read_live
from edge.records import Block, Channel, Outage, Stream

STREAM = Stream(10, (Channel("a"),))


def second(number, stream=STREAM):
    return Block(stream, 10 * number, np.zeros((1, 10)))


class Script:
    live = True

    def __init__(self, read):
        self.read = read


def test_the_reader_never_waits_for_the_worker_and_what_it_drops_is_a_gap():
    taken, flooded, drained = Event(), Event(), Event()

    def read(stop):
        yield second(0)
        taken.wait(10)
        yield from map(second, range(1, 100))
        flooded.set()
        drained.wait(10)
        yield second(100)

    items = read_live(Script(read), Clock(), Event())
    got = [next(items)]
    taken.set()
    assert flooded.wait(10)
    got += [next(items) for _ in range(int(BACKLOG_S))]
    drained.set()
    got += items

    assert [block.start // 10 for block in got] == [*range(int(BACKLOG_S) + 1), 100]
    intake = Intake(live=True)
    for block in got:
        intake.note(block)
    assert intake.gaps == 1


@pytest.mark.parametrize(("first", "expected"), [(second(0), False), (Outage(1, "settling", True), True)])
def test_a_source_that_hangs_is_reported_and_does_not_hold_up_a_stop(first, expected, monkeypatch):
    monkeypatch.setattr(reader, "SILENCE_S", 0)
    stop, released = Event(), Event()

    def read(stop):
        yield first
        released.wait(30)

    items = read_live(Script(read), Clock(), stop)
    next(items)
    outage = next(items)
    stop.set()
    assert outage.reason == SILENT and outage.time_s > 1 and outage.expected == expected
    assert list(items) == []
    released.set()


def test_a_block_that_comes_late_is_no_step_of_the_wall_clock(monkeypatch):
    now = SimpleNamespace(s=0.0)
    monkeypatch.setattr(reader, "time", SimpleNamespace(monotonic=lambda: now.s, time=lambda: 1000 + now.s))

    def read(stop):
        for number, now.s in [(0, 1), (1, 2), (2, 15), (15, 16)]:
            yield second(number)

    clock = Clock()
    list(read_live(Script(read), clock, Event()))
    assert clock.utc_s(16) == pytest.approx(1016, abs=0.01)


def test_a_stop_does_not_wait_for_a_long_backlog(monkeypatch):
    monkeypatch.setattr(reader, "DRAIN_S", 0)
    stop = Event()
    stop.set()
    assert len(list(read_live(Script(lambda _: map(second, range(10))), Clock(), stop))) <= 1


def test_a_crash_of_the_reader_reaches_the_worker():
    def read(stop):
        yield second(0)
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        list(read_live(Script(read), Clock(), Event()))


def test_gaps_are_a_problem_only_while_they_keep_coming():
    intake = Intake(live=True)
    problems = []
    for number in range(0, 14, 2):
        intake.note(second(number))
        problems.append(intake.fault(number + 1))
    assert problems[:-1] == [None] * 6 and "lost" in problems[-1]
    assert intake.fault(60) is None


def test_an_expected_pause_is_a_fault_only_if_it_goes_on():
    intake = Intake(live=True)
    intake.note(second(0))
    intake.note(Outage(2, "settling", expected=True))
    assert (intake.fault(6), intake.fault(60)) == (None, "settling")
    intake.note(Outage(7, "unplugged"))
    assert intake.fault(7) == "unplugged"
    intake.note(second(8))
    assert intake.fault(9) is None
