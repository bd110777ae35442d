"""UTC for times that are counted in samples."""

# Further behind than a DAQ's buffer can explain, so the wall clock must have been set forward.
STEP_FORWARD_S = 10.0
TIME_CONSTANT_S = 10.0


class Clock:
    """Follows the sample count, is steered to the wall clock, and never runs backwards."""

    def __init__(self) -> None:
        self._offset_s: float | None = None
        self._steered_s = 0.0
        self._latest_s = 0.0

    @property
    def started(self) -> bool:
        return self._offset_s is not None

    def steer(self, time_s: float, wall_s: float) -> None:
        """The sample of `time_s` has just arrived. When ahead, the clock slows to half pace at most."""
        elapsed_s, self._steered_s = max(time_s - self._steered_s, 0), time_s
        if self._offset_s is None or (error_s := wall_s - time_s - self._offset_s) > STEP_FORWARD_S:
            self._offset_s = wall_s - time_s
        else:
            self._offset_s += max(error_s * min(elapsed_s / TIME_CONSTANT_S, 1), -elapsed_s / 2)

    def utc_s(self, time_s: float) -> float:
        assert self._offset_s is not None
        self._latest_s = max(self._latest_s, time_s + self._offset_s)
        return self._latest_s
