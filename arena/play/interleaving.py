"""Work that waits for answers, as generators that one thread takes turns with."""

from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Waiting = Generator[Sequence[Future[Any]], None, T]  # it can go on when one of those is done


class Started(Generic[T]):
    """It has `futures` to wait for until it has its `result`."""

    result: T

    def __init__(self, work: Waiting[T]) -> None:
        self.work = work
        self._resume()

    def _resume(self) -> None:
        try:
            self.futures = next(self.work)
        except StopIteration as stop:
            self.futures, self.result = (), stop.value

    def advance(self) -> None:
        if any(future.done() for future in self.futures):
            self._resume()


def together(works: Iterable[Waiting[T]]) -> Waiting[list[T]]:
    jobs = list(map(Started, works))
    while futures := [future for job in jobs for future in job.futures]:
        yield futures
        for job in jobs:
            job.advance()
    return [job.result for job in jobs]


def to_the_end(work: Waiting[T]) -> T:
    job = Started(work)
    while job.futures:
        wait(job.futures, return_when=FIRST_COMPLETED)
        job.advance()
    return job.result
