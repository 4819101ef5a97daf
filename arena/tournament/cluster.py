"""Do a run's tasks on a Dask cluster.

An entrant's fault is a task's result, so Dask repeats a task only if its worker is lost. Only this
process writes the store, once for each task, so no game counts twice.
"""

import contextlib
import threading
from concurrent.futures import Future
from typing import Any

from arena.core.errors import one_line
from arena.core.games import Game
from arena.tournament.job_bundle import JobBundle, WorkerContext, package_versions, require_same
from arena.tournament.tasks import Job, Outcome, Task, carry_out
from arena_kernels.errors import ArenaError

CONNECT_SECONDS = 10


class ClusterPool:
    def __init__(self, address: str, game: Game) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise ArenaError("--scheduler needs Dask: install agent-arena[cluster]") from None
        try:
            self._client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ArenaError(
                f"cannot reach a Dask scheduler at {address}: {one_line(error)}"
            ) from None
        self._game = game
        self.size = sum(self._client.nthreads().values())
        try:
            if not self.size:
                raise ArenaError(f"the Dask scheduler at {address} has no workers")
            for worker, found in self._client.run(package_versions, on_error="return").items():
                require_same(worker, package_versions(), found)
        except ArenaError:
            self.disconnect()
            raise

    def start(self, job: Job) -> None:
        bundle = JobBundle.of(job, self._game)
        self._name = bundle.name
        # As the result of a task, it can be made again if the workers that hold it are lost.
        self._bundle = self._client.submit(getattr, _Wrapped(bundle), "value", pure=False)
        self._executor = self._client.get_executor(pure=False)

    def submit(self, task: Task) -> Future[Outcome]:
        future: Future[Outcome] = self._executor.submit(_do_in_worker, self._bundle, _Wrapped(task))
        return future

    def close(self) -> None:
        self._executor.shutdown(wait=False)
        with contextlib.suppress(OSError):
            self._client.run(_close_job, self._name, on_error="ignore")

    def disconnect(self) -> None:
        self._client.close()


class _Wrapped:
    """Keeps Dask from searching a value for tasks and futures."""

    def __init__(self, value: Any) -> None:
        self.value = value


_contexts: dict[tuple[str, int], WorkerContext] = {}


def _do_in_worker(bundle: JobBundle, task: _Wrapped) -> Outcome:
    key = bundle.name, threading.get_ident()
    if key not in _contexts:
        for old in [each for each in _contexts if each[1] == key[1]]:  # its client went away
            _contexts.pop(old).close()
        _contexts[key] = WorkerContext(bundle)
    context = _contexts[key]
    with context.busy:
        return carry_out(task.value, context.job, context.hosts)


def _close_job(name: str) -> None:
    for key in [each for each in _contexts if each[0] == name]:
        threading.Thread(target=_contexts.pop(key).close).start()  # it waits for a running task
