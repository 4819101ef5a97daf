"""A pool of workers on this machine."""

from concurrent.futures import Future, ThreadPoolExecutor
from queue import LifoQueue
from typing import Any

from arena.pools.contract import Pool, Work
from arena.support.platforms import IS_POSIX


def local_pool(size: int) -> Pool | None:
    """None where processes cannot be supervised, so that the caller does the tasks itself."""
    return LocalPool(size) if IS_POSIX else None


class LocalPool(Pool):
    def __init__(self, size: int) -> None:
        self.size, self._threads = size, ThreadPoolExecutor(size)
        self._workers: list[Any] = []

    def start(self, work: Work) -> None:
        from arena.pools.worker import Worker  # it needs POSIX

        self._workers = [Worker(work) for _ in range(self.size)]
        self._idle = LifoQueue[Worker]()
        for worker in self._workers:
            self._idle.put(worker)

    def submit(self, task: Any) -> Future[Any]:
        return self._threads.submit(self._call, task)

    def _call(self, task: Any) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(task)
        finally:
            self._idle.put(worker)

    def interrupt(self) -> bool:
        for worker in self._workers:
            worker.interrupt()
        return True

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()
        self._threads.shutdown()
