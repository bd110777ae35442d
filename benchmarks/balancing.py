"""Simulated rotors: the 1× that balancing leaves, and the error of the resonances that are found."""

import sys
from contextlib import suppress
from dataclasses import replace

import numpy as np

from edge.config import Config
from edge.config.machine import Machine
from edge.dynamics.balancing import correct, learn_influence
from edge.dynamics.lowband import LowBandRecorder
from edge.dynamics.resonances import known_resonances
from edge.dynamics.runs import measure_run
from edge.dynamics.sweeps import find_sweeps
from edge.errors import RecordingError
from edge.records import Block
from hwsim.rotor import SimulatedRotor, SupportMode

ROTORS = 100
SPEEDS_RPM = (742.0, 990.0, 1480.0, 2965.0)


def vector(random, low, high):
    return random.uniform(low, high) * np.exp(2j * np.pi * random.random())


def balance_one(random, planes, scatter):
    """The share of the 1× that is left, the share that was expected, and the share left after one trim.

    The rotor begins at 6 to 15 mm/s, and the noise is 0.1 g. Each start differs by 0.3 % in speed and 1 % in
    unbalance. Each weight is fitted with errors of 1 % and 1°. `scatter` multiplies these four standard
    deviations. The fitter does not know the unbalance, so a trial weight is from a quarter of it to all of
    it, at any angle. Trial weights that are refused as too light are doubled.
    """
    rpm, cross = random.choice(SPEEDS_RPM), random.uniform(0.1, 0.6, 4)
    ratios = random.choice([random.uniform(0.5, 0.8), random.uniform(1.25, 1.6)]) * random.uniform(
        0.93, 1.07, 2
    )
    modes = [
        SupportMode(rpm * ratios[0], random.uniform(4, 15), (1, cross[0]), (1, cross[1])),
        SupportMode(rpm * ratios[1], random.uniform(4, 15), (cross[2], 1), (cross[3], 1)),
    ]
    unbalance = np.array([vector(random, 200, 500), vector(random, 200, 500) * (planes - 1)])

    def run(weights_g, noise_g=0.1, seconds=20):
        again = unbalance * (1 + 0.01 * scatter * random.standard_normal(4).view(complex) / 2**0.5)
        rotor = SimulatedRotor(modes, tuple(again), rpm * random.normal(1, 0.003 * scatter), noise_g)
        return measure_run("run", [rotor.steady(seconds, weights_g, random.integers(2**31))], Config())

    def fitted(weights_g):
        errors = random.normal(1, 0.01 * scatter, 2) * np.exp(1j * np.radians(random.normal(0, scatter, 2)))
        return np.append(weights_g, 0)[:2] * errors

    def left(weights_g):
        return np.linalg.norm(run(weights_g, 0, 3).vectors) / np.linalg.norm(first.vectors)

    def trim(influence):
        """A run that is refused for its speed is repeated, as the command advises."""
        while True:
            with suppress(RecordingError):
                return fitted(correct(run(weights_g), influence).weights_g)

    unbalance *= random.uniform(6, 15) / abs(run((0, 0), 0, 3).vectors).max()
    first = run((0, 0))
    trial_g = np.array([vector(random, 0.25, 1) for _ in range(planes)]) * abs(unbalance).max()
    while True:
        try:
            trials = [run(fitted(np.eye(2)[plane] * weight)) for plane, weight in enumerate(trial_g)]
            correction = correct(first, learn_influence(first, trials, trial_g))
            break
        except RecordingError as error:
            if "told apart" in str(error):
                return np.nan, np.nan, np.nan
            if "too little" in str(error):
                trial_g *= 2
            else:
                first = run((0, 0))
    weights_g = fitted(correction.weights_g)
    trim_g = trim(correction.influence)
    return left(weights_g), correction.left_share, left(weights_g + trim_g)


def sweep_one(random, seconds):
    """With a tachometer and without: each mode's errors in speed and amplification, and the false ones.

    Last come the resonances that a second sweep of the same rotor, the other way, wrongly calls moved.
    """
    rpm, lower = random.choice(SPEEDS_RPM), random.uniform(0.45, 0.6)
    shares = [[], [random.uniform(0.5, 0.85)], [lower, lower * random.uniform(1.3, 1.45)]][random.integers(3)]
    modes = [
        SupportMode(rpm * each, random.uniform(5, 25), (1, 1), (1, random.uniform(-1, 1))) for each in shares
    ]
    rotor = SimulatedRotor([*modes, SupportMode(2.5 * rpm, 10)], (random.uniform(40, 150), 0), rpm)
    blocks = [
        run(random.uniform(*seconds), random.integers(2**31)) for run in (rotor.coast_down, rotor.run_up)
    ]
    random.shuffle(blocks)
    for rows in (3, 2):
        first, second = (sweeps_in(block, rows, rpm, start) for start, block in enumerate(blocks))
        found, errors = known_resonances(first), []
        for mode in modes:
            near = min(found, key=lambda one: abs(one.rpm - mode.rpm), default=None)
            if near and abs(near.rpm / mode.rpm - 1) < 0.1:
                found.remove(near)
                errors.append((near.rpm / mode.rpm - 1, near.amplification / mode.amplification - 1))
            else:
                errors.append((np.nan, np.nan))
        yield errors, len(found), sum(each.moved for each in known_resonances(first + second))


def sweeps_in(block, rows, rpm, start):
    """The third row is the tachometer."""
    stream = replace(block.stream, channels=block.stream.channels[:rows], origin_s=1000.0 * start)
    recorder = LowBandRecorder(block := Block(stream, 0, block.samples[:rows]), Machine(rpm=rpm))
    recorder.push(block)
    recorder.finish()
    return find_sweeps(recorder.kept())


def balance_all(random, scatter):
    for planes in (1, 2):
        left, expected, trimmed = np.transpose([balance_one(random, planes, scatter) for _ in range(ROTORS)])
        print(
            f"{planes} plane(s), scatter {scatter}:"
            f" {(left < 0.1).sum()} of {ROTORS} are left under 10 %,"
            f" {np.isnan(left).sum()} refused;"
            f" median {np.nanmedian(left):.1%} (expected {np.nanmedian(expected):.1%}),"
            f" worst {np.nanmax(left):.1%};"
            f" after one trim {(trimmed < 0.1).sum()}, worst {np.nanmax(trimmed):.1%}"
        )


def sweep_all(random):
    for seconds in ((30, 120), (10, 30)):
        results = zip(*(sweep_one(random, seconds) for _ in range(ROTORS)), strict=True)
        for name, own in zip(("tachometer", "none"), results, strict=True):
            speed, q = abs(np.array([pair for errors, *_ in own for pair in errors])).T
            print(
                f"{seconds[0]} to {seconds[1]} s, {name}: {np.isfinite(speed).sum()} of {len(speed)} found,"
                f" {(speed < 0.02).sum()} within 2 %, worst {np.nanmax(speed):.1%};"
                f" amplification's median error {np.nanmedian(q):.0%};"
                f" {sum(each[1] for each in own)} false, {sum(each[2] for each in own)} wrongly moved"
            )


def main(seed):
    for scatter in (0, 1, 2):
        balance_all(np.random.default_rng(seed), scatter)
    sweep_all(np.random.default_rng(seed))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2026)
