"""Do a run's tasks on a Dask cluster.

An entrant's fault is a task's result, so Dask repeats a task only if its worker is lost. Only this
process writes the store, once for each task, so no game counts twice.
"""

import contextlib
import os
import tempfile
import threading
import uuid
from concurrent.futures import Future
from dataclasses import dataclass, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from arena.core.errors import one_line
from arena.core.games import Game
from arena.core.registry import DISTRIBUTION
from arena.hosting.hosts import Hosts
from arena.loading.fingerprints import with_neighbours
from arena.loading.games import load_game
from arena.loading.sources import mirrored
from arena.tournament.tasks import Job, Outcome, Task, carry_out
from arena_kernels.errors import ArenaError

CHECKED_PACKAGES = (DISTRIBUTION, "numpy", "torch")
CONNECT_SECONDS = 10
MAX_SHIPPED_BYTES = 1_000_000_000


@dataclass(frozen=True)
class JobBundle:
    """A job with the files that it needs, and what the worker's own software must match."""

    name: str
    job: Job
    folder: Path  # the working directory
    files: dict[Path, bytes]
    versions: dict[str, str]
    installed: dict[str, str]  # a hash of each packaged entrant's code
    game_code: str
    game_file: Path | None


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
            for worker, found in self._client.run(_versions, on_error="return").items():
                _compare(worker, _versions(), found)
        except ArenaError:
            self.disconnect()
            raise

    def start(self, job: Job) -> None:
        sources = job.lineup.sources
        paths = {path for source in sources.values() for path in source.files()}
        origin = self._game.loaded_from
        paths.update(with_neighbours(origin.path) if origin.path else ())
        if sum(path.stat().st_size for path in paths) > MAX_SHIPPED_BYTES:
            raise ArenaError(
                f"the entrants' files are past the limit of {MAX_SHIPPED_BYTES:,} bytes"
            )
        self._name = uuid.uuid4().hex
        bundle = JobBundle(
            self._name,
            job,
            Path.cwd(),
            {path.resolve(): path.read_bytes() for path in paths},
            _versions(),
            {label: source.installed_code() for label, source in sources.items()},
            origin.fingerprint,
            origin.path,
        )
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


def _versions() -> dict[str, str]:
    found = {}
    for package in CHECKED_PACKAGES:
        with contextlib.suppress(PackageNotFoundError):
            found[package] = version(package).partition("+")[0]
    return found


def _compare(worker: str, ours: dict[str, str], theirs: Any) -> None:
    if not isinstance(theirs, dict):
        raise ArenaError(f"the worker {worker} cannot run agent-arena: {one_line(theirs)}")
    for name, wanted in ours.items():
        if theirs.get(name) != wanted:
            raise ArenaError(
                f"the worker {worker} has {name} {theirs.get(name, 'not installed')}, and this "
                f"machine has {wanted}. Install the same on both."
            )


class _WorkerContext:
    """A bundle, unpacked for one thread of a worker. The files keep their layout, under a root."""

    def __init__(self, bundle: JobBundle) -> None:
        worker, job = os.uname().nodename, bundle.job
        _compare(worker, bundle.versions, _versions())  # it may have joined since the start
        self.busy = threading.Lock()
        self.scratch = tempfile.TemporaryDirectory(prefix="agent-arena-")
        root = Path(self.scratch.name).resolve()
        mirrored(bundle.folder, root).mkdir(parents=True, exist_ok=True)
        for path, data in bundle.files.items():
            mirrored(path, root).parent.mkdir(parents=True, exist_ok=True)
            mirrored(path, root).write_bytes(data)
        sources = {label: source.moved_to(root) for label, source in job.lineup.sources.items()}
        address, file = str(job.game.address), bundle.game_file
        game = load_game(address.replace(str(file), str(mirrored(file, root))) if file else address)
        ours = {label: source.installed_code() for label, source in sources.items()}
        if not file:
            _compare(
                worker, {game.spec: bundle.game_code}, {game.spec: game.loaded_from.fingerprint}
            )
        _compare(worker, bundle.installed, ours)
        self.job = replace(job, lineup=replace(job.lineup, sources=sources))
        self.hosts = Hosts(game, self.job.lineup, mirrored(bundle.folder, root))
        threadpool_limits(1)

    def close(self) -> None:
        with self.busy:
            self.hosts.close()
            self.scratch.cleanup()


_contexts: dict[tuple[str, int], _WorkerContext] = {}


def _do_in_worker(bundle: JobBundle, task: _Wrapped) -> Outcome:
    key = bundle.name, threading.get_ident()
    if key not in _contexts:
        for old in [each for each in _contexts if each[1] == key[1]]:  # its client went away
            _contexts.pop(old).close()
        _contexts[key] = _WorkerContext(bundle)
    context = _contexts[key]
    with context.busy:
        return carry_out(task.value, context.job, context.hosts)


def _close_job(name: str) -> None:
    for key in [each for each in _contexts if each[0] == name]:
        threading.Thread(target=_contexts.pop(key).close).start()  # it waits for a running task
