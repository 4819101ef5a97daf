"""What an import leaves running or open, which a fork would lose or share."""

import contextlib
import fcntl
import gc
import os
import secrets
import stat
import threading
from collections.abc import Iterator

from arena.hosting.processes.descendants import threads_of
from arena.support.generators import is_generator, seed_in_place
from arena.support.global_generators import seed_torch_and_c, seed_twisters


def unforkable() -> set[object]:
    """Threads, which a fork would lose, and open files and pipes, which all forks would share."""
    shared = set[object]()
    for number in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        with contextlib.suppress(OSError):  # the listing's own is closed by now
            status, mode = os.fstat(number), fcntl.fcntl(number, fcntl.F_GETFL) & os.O_ACCMODE
            is_a_log = stat.S_ISREG(status.st_mode) and mode == os.O_WRONLY
            if not (is_a_log or stat.S_ISCHR(status.st_mode)):
                shared.add((number, status.st_ino))
    # Python does not list the threads of compiled libraries, such as OpenMP's.
    return {*threading.enumerate(), *threads_of(os.getpid()), *shared}


@contextlib.contextmanager
def children_drawing_afresh() -> Iterator[None]:
    """Give the processes that are forked within it seeds from the system.

    A pool that an import forks is out of reach later, and would replay its draws in every seating.
    """

    def reseed() -> None:
        if is_open:
            seed_twisters(secrets.randbits(64))
            seed_torch_and_c(secrets.randbits(64))
            for each in filter(is_generator, gc.get_objects()):
                seed_in_place(each, secrets.randbits(64))

    is_open = True
    os.register_at_fork(after_in_child=reseed)
    try:
        yield
    finally:
        is_open = False
