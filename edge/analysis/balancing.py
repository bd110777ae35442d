"""The steps of a balancing job: from recordings, or one run at a time from the running daemon."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from edge.config import Config
from edge.diagnose.inputs import Choices, open_input
from edge.dynamics.balancing import Correction, Influence, check_steady, correct, in_words, learn_influence
from edge.dynamics.runs import Run, measure_run
from edge.errors import ConfigError, RecordingError, StateError
from edge.store.balancing import LOG_KIND, LONGEST_JOB_S, Balancing, read_balancing, write_balancing
from edge.store.capture_request import CaptureOptions, request_capture
from edge.store.maintenance import LogEntry, add_entry, read_log
from edge.store.sweeps import read_sweeps
from edge.web.balancing import is_as_new
from edge.wording import duration, number

RUN_S = 20.0
"""How long the daemon records for one run."""


@dataclass(frozen=True, slots=True)
class Step:
    """`runs` are the first run and then the trial runs. `remark` says what was not done, and why."""

    runs: Sequence[Run]
    weights_g: Sequence[complex] = ()
    correction: Correction | None = None
    remark: str | None = None


@dataclass(frozen=True, slots=True)
class Balancer:
    """Runs the steps of a balancing job. Without a `folder`, nothing is stored or entered in the log."""

    config: Config
    choices: Choices
    folder: Path | None
    by: str | None = None
    left_on: bool = False

    def from_recordings(self, paths: Sequence[Path], weights_g: Sequence[complex]) -> Step:
        """Balance from recordings. If there is only a first run, the stored coefficients give a trim."""
        if len(weights_g) != len(paths) - 1 or len(paths) > 3:
            raise ConfigError(
                "give the first run, and then one or two trial runs with one --weight for each,"
                " as in: fanwatch balance first.tdms trial.tdms --weight 50@0"
            )
        runs = [self._measure(path, str(path)) for path in paths]
        step = self._solve(runs, weights_g) if weights_g else Step(runs, (), self._trim(runs[0]))
        try:
            self._record(step)
        except StateError as error:
            return replace(step, remark=f"nothing was kept for the next trim: {error}")
        return step

    def first_run(self) -> Step:
        """Begin a new job. It gives a trim if coefficients were stored for this speed."""
        run = self._capture("the first run")
        check_steady(run)
        try:
            step = Step([run], (), self._trim(run))
        except (StateError, RecordingError) as error:
            expected = any(each.has_any(run.channels) for _, each in self._kept().influences)
            step = Step([run], remark=str(error) if expected else None)
        self._record(step, live=True)
        return step

    def trial_run(self, plane: int, weight_g: complex) -> Step:
        """Add a trial run. A refused run changes nothing, so only that run has to be repeated."""
        kept = self._kept()
        if not kept.runs or time.time() - kept.began_utc_s > LONGEST_JOB_S:
            raise StateError(
                f"there is no first run from the last {duration(LONGEST_JOB_S)}; take the trial weight off,"
                " and run `fanwatch balance` without --weight"
            )
        if self._sensor_moved(kept.began_utc_s, kept.runs[0].channels):
            raise StateError(
                "a sensor was moved after the first run; take the trial weight off, and repeat it"
            )
        if len(kept.runs) < plane:
            raise ConfigError("--plane 2: make the trial run for plane 1 first")
        run = self._capture(f"the trial run for plane {plane}")
        step = self._solve([*kept.runs[:plane], run], [*kept.weights_g[: plane - 1], weight_g])
        self._record(step, live=True)
        return step

    def finish(self, note: str) -> LogEntry:
        """End the job once the weights are fitted.

        The daemon clears `unbalance` and learns its baseline again.
        """
        assert self.folder
        kept = self._kept()
        if not kept.advice:
            raise StateError(
                "no correction is waiting to be fitted; for other work, use `fanwatch log balancing`"
            )
        entry = LogEntry(time.time(), "balancing", note or f"Last advised: {kept.advice}", by=self.by)
        entry = add_entry(self.folder, entry, waiting=True)
        write_balancing(self.folder, Balancing(kept.influences))
        return entry

    def resonance_warning(self, run: Run) -> str | None:
        """A warning if the fan runs on a resonance.

        There, a small change of speed moves the vector as much as a trial weight does.
        """
        with suppress(StateError):
            for each in read_sweeps(self.folder).resonances if self.folder else ():
                if parked := each.parked(run.rpm):
                    return f"{parked} A correction that is found here may leave far more than expected."
        return None

    def _measure(self, path: Path, name: str) -> Run:
        recording, config = open_input(path, self.choices, self.config, None)
        run = measure_run(name, recording.blocks(), config, self.choices.channels or ())
        if "fanwatch_format" in recording.properties:
            sensors = json.loads(recording.properties.get("notes", "{}")).get("sensors", {})
            for channel in run.channels:
                if (condition := sensors.get(channel, "good")) != "good":
                    raise RecordingError(
                        f"{name}: {channel} is {condition}; mend it, or leave it out with --channels"
                    )
        return run

    def _capture(self, name: str) -> Run:
        assert self.folder
        path, _ = request_capture(self.folder, CaptureOptions(RUN_S), f"For balancing: {name}", self.by)
        return self._measure(path, name)

    def _solve(self, runs: Sequence[Run], weights_g: Sequence[complex]) -> Step:
        return Step(
            runs, weights_g, correct(runs[0], learn_influence(runs[0], runs[1:], weights_g, self.left_on))
        )

    def _trim(self, run: Run) -> Correction:
        check_steady(run)
        if not run.calibrated:
            raise RecordingError(f"{run.name}: a trim needs the unit of its signals; give --unit")
        return correct(run, self._influence(run))

    def _influence(self, run: Run) -> Influence:
        """The kept coefficients of this run's sensors, at the nearest speed."""
        own = [each for each in self._kept().influences if each[1].has_any(run.channels)]
        if not own:
            raise StateError(
                f"no coefficients are kept for {', '.join(run.channels)}; give the fan's --config, or add a"
                " trial run and its --weight"
            )
        utc_s, influence = min(own, key=lambda each: abs(each[1].rpm - run.rpm))
        if self._sensor_moved(utc_s, influence.channels):
            raise StateError("a sensor was moved after the coefficients were kept; make a new trial run")
        return influence

    def _sensor_moved(self, since_utc_s: float, channels: Sequence[str]) -> bool:
        assert self.folder
        names = {"", *map(str.casefold, channels)}
        moves = (entry for entry in read_log(self.folder, since_utc_s) if entry.kind == "sensor_moved")
        return any((entry.channel or "").casefold() in names for entry in moves)

    def _kept(self) -> Balancing:
        return read_balancing(self.folder) if self.folder else Balancing()

    def _record(self, step: Step, live: bool = False) -> None:
        """Store the step and log it. The entry clears no alarm, because no weight has been fitted yet."""
        if not self.folder:
            return
        kept, first, now_s = self._kept(), step.runs[0], time.time()
        weights_g = step.correction.weights_g if step.correction else ()
        advice = "; ".join(f"plane {plane}, {in_words(each)}" for plane, each in enumerate(weights_g, 1))
        # A run that shows the last correction to be good leaves it as the one that `finish` enters.
        if step.weights_g or not (kept.advice and is_as_new(first, self.config)):
            kept.advice = advice
        if live:
            kept.runs, kept.weights_g = list(step.runs), list(step.weights_g)
            kept.began_utc_s = kept.began_utc_s if step.weights_g else now_s
        if step.correction and step.weights_g and first.calibrated:
            kept.keep(step.correction.influence, now_s)
        write_balancing(self.folder, kept)
        # The daemon's earlier runs are in the log already.
        sentences = _runs_in_words(step)[-1:] if live else _runs_in_words(step)
        sentences += [f"Correction: {advice}."] if weights_g else []
        add_entry(self.folder, LogEntry(now_s, LOG_KIND, " ".join(sentences), by=self.by))


def _runs_in_words(step: Step) -> list[str]:
    """A sentence for each run."""
    trials = (f"Trial run with {in_words(each)} in plane {n}" for n, each in enumerate(step.weights_g, 1))
    sentences = []
    for name, run in zip(("Run with no trial weight", *trials), step.runs, strict=True):
        level = f", 1× up to {number(abs(run.vectors).max())} mm/s" if run.calibrated else ""
        sentences.append(f"{name}: {number(run.rpm)} rpm{level}.")
    return sentences
