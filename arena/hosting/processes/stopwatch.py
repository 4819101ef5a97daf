"""Time a child's exchange, and leave out the time that a suspended run or a busy machine took."""

import time
from collections.abc import Callable, Mapping

LOOK_SECONDS = 0.05  # the longest wait between two looks at the stopwatch
STALL_SECONDS = 0.1  # a look that is this much overdue shows that we were suspended or stalled
MOST_EXCUSED = 0.9  # of any time, so that a thread starved on purpose cannot stop the clock


class Stopwatch:
    """It must be read at least every `LOOK_SECONDS` while it runs.

    The child may have run on while we stood still. So a stall still costs it the time that it
    spent computing, and one that it brings about gains it nothing. `processor_times` gives
    counters of which none advances faster than the clock.

    Time in which it waited for a core, with none of its threads running, is not charged either.
    `scheduled` gives each thread's seconds of running and of waiting.
    """

    def __init__(
        self,
        processor_times: Callable[[], Mapping[int, float]],
        scheduled: Callable[[], Mapping[int, tuple[float, float]]],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._processor_times, self._clock = processor_times, clock
        self._times: Mapping[int, float] = {}
        self._scheduled = scheduled
        self._threads: Mapping[int, tuple[float, float]] = {}
        self._since = self._looked = self._sampled = clock()

    def start(self) -> None:
        if self._clock() - self._sampled >= LOOK_SECONDS:
            self._sample()
        self._since = self._looked = self._clock()

    def read(self) -> float:
        now = self._clock()
        gap, self._looked = now - self._looked, now
        if gap > LOOK_SECONDS + STALL_SECONDS:
            earlier = max(now - gap - self._sampled, 0)  # this much computing may precede the gap
            self._since += gap - min(max(self._sample() - earlier, 0), gap)
        elif now - self._sampled >= LOOK_SECONDS:
            span, threads = now - self._sampled, self._threads
            earlier = max(self._since - self._sampled, 0)  # the part of it before this exchange
            self._sample()
            self._since += max(self._kept_waiting(threads, span) - earlier, 0)
        return now - self._since

    def _kept_waiting(self, before: Mapping[int, tuple[float, float]], span: float) -> float:
        """For how much of the `span` since `before` other programs kept the child from running."""
        ran = waited = 0.0
        for thread, (running, waiting) in self._threads.items():
            was_running, was_waiting = before.get(thread, (0, 0))
            ran, waited = ran + running - was_running, max(waited, waiting - was_waiting)
        return min(waited, span - ran, MOST_EXCUSED * span)

    def _sample(self) -> float:
        """Returns the most that a counter has advanced since the last sample."""
        before, self._sampled, self._times = self._times, self._clock(), self._processor_times()
        self._threads = self._scheduled()
        return max((used - before.get(key, 0) for key, used in self._times.items()), default=0)
