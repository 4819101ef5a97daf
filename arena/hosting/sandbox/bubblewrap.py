"""Confinement by bubblewrap: what an entrant sees, and the caps on what it can use."""

import contextlib
import os
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from arena.hosting.processes.child import Command
from arena.hosting.processes.descendants import children_of
from arena.loading.distributions import OWN_PACKAGES, places_of
from arena.support.files import temporary_root
from arena.support.platforms import IS_LINUX
from arena_kernels.errors import ArenaError

SCRATCH = "/scratch"  # the working directory, and the home
WRITABLE = (SCRATCH, "/tmp", "/dev/shm")
DISK_MB, MAX_FILES = 100, 10_000  # for each of those
MAX_THREADS = 256
SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
SETTINGS = ("ld.so*", "alternatives", "localtime", "java*", "python3*", "fonts", "mono", "R", "php")
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/games")
TOOLCHAINS = ("java", "node", "go")  # they may be installed outside the system's folders
FLAGS = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--as-pid-1", "--hostname", "sandbox"),
    *("--proc", "/proc", "--dev", "/dev"),
)
# The sandbox's first process, which prints nothing. Bubblewrap does not wait for the one that it
# would supply, so each sandbox would leave an orphan, which a container's init may never reap.
INIT = ("sh", "-c", 'exec 3>&2 2>/dev/null; (exec "$@" 2>&3 3>&-); exit $?', "sh")
END_SECONDS = 2


@cache
def _toolchains() -> list[Path]:
    """The folder that each is installed in, unless other things may be there too."""
    found = [Path(k).resolve().parent.parent for k in filter(None, map(shutil.which, TOOLCHAINS))]
    if shutil.which("rustc"):
        asked = subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True)
        found += [Path(asked.stdout.strip())] if asked.stdout.strip() else []
    shared = Path.home() / ".local", *Path.home().parents, Path.home()
    return [each for each in found if each not in shared and not each.is_relative_to("/usr")]


@cache
def _system() -> list[Path]:
    python = [sys.prefix, sys.base_prefix, *site.getsitepackages(), site.getusersitepackages()]
    found = [
        *(Path("/", name) for name in SYSTEM),
        *(path for pattern in SETTINGS for path in Path("/etc").glob(pattern)),
        *map(Path, python),
        *(place for name in OWN_PACKAGES for place in places_of(name)),
        *_toolchains(),
    ]
    kept = {path for path in found if path.exists()}
    return sorted(path for path in kept if kept.isdisjoint(path.parents))


@lru_cache(maxsize=8)
def _inside_the_system(paths: frozenset[Path]) -> list[Path]:
    """It is cached since a class of 1,000 has as many private folders, and as many sandboxes."""
    system = set(_system())
    inside = (path for path in paths - system if not system.isdisjoint(path.parents))
    return sorted(path for path in inside if str(path) not in SYSTEM_PATH)


def environment() -> dict[str, str]:
    folders = [Path(sys.executable).parent, *(each / "bin" for each in _toolchains()), *SYSTEM_PATH]
    return {
        "PATH": os.pathsep.join(map(str, folders)),
        "HOME": SCRATCH,
        "LANG": "C.UTF-8",
        "OMP_NUM_THREADS": "1",
    }


@dataclass(frozen=True)
class View:
    """What one entrant sees besides the system."""

    mounts: Mapping[Path, Path] = field(default_factory=dict)  # the real file for each place
    private: Sequence[Path] = ()  # hidden even where they are inside the system's folders
    linked: Path | None = None  # one of the mounts, whose entries show in the working directory
    built: Path | None = None  # a real folder to be the working directory, for a build

    def arguments(self) -> list[object]:
        """Bubblewrap's options for this view."""
        system, size = _system(), ("--size", DISK_MB << 20)
        steps: list[tuple[Path, list[object]]] = [
            *((Path(place), [*size, "--tmpfs"]) for place in WRITABLE),
            *([(Path(SCRATCH), ["--bind", self.built])] if self.built else []),
            (temporary_root(), ["--size", 1 << 20, "--tmpfs"]),
        ]
        masks = [path for path in _inside_the_system(frozenset(self.private)) if path.exists()]
        steps += ((k, ["--tmpfs"] if k.is_dir() else ["--ro-bind", "/dev/null"]) for k in masks)
        # Python may be installed inside a folder that is masked.
        inner = [Path(sys.prefix), *(k for name in OWN_PACKAGES for k in places_of(name))]
        shown = system + [path for path in inner if not set(path.parents).isdisjoint(masks)]
        steps += ((path, ["--ro-bind", path]) for path in shown)
        steps += ((place, ["--ro-bind", real]) for place, real in self.mounts.items())
        self._make_mount_points(shown)
        if self.linked:
            names = (each.name for each in self.mounts[self.linked].iterdir())
            steps += ((Path(SCRATCH, k), ["--symlink", self.linked / k]) for k in names)
        steps.sort(key=lambda step: len(step[0].parts))
        outermost = [k for k in masks if k.is_dir() and set(k.parents).isdisjoint(self.mounts)]
        return [
            *FLAGS,
            *(word for place, words in steps for word in (*words, place)),
            *(word for place in ("/", "/dev", *outermost) for word in ("--remount-ro", place)),
            *("--chdir", SCRATCH),
        ]

    def _make_mount_points(self, paths: Sequence[Path]) -> None:
        """Make room in a copied folder for the `paths` inside it, such as a project's `.venv`.

        Bubblewrap cannot, since the copy is read-only by then.
        """
        for place, real in self.mounts.items():
            for path in (each for each in paths if place in each.parents):
                if not (point := real / path.relative_to(place)).exists():
                    point.parent.mkdir(parents=True, exist_ok=True)
                    (point.mkdir if path.is_dir() else point.touch)(exist_ok=True)


class Sandboxed(Command):
    """A command in a sandbox. `pid` is bubblewrap's, and the command runs two processes below."""

    other_breach: Callable[[], str] = str  # checked along with the sandbox's own caps

    def __init__(
        self, view: View, words: Sequence[str], memory: int | None = None, **streams: Any
    ) -> None:
        with tempfile.TemporaryFile() as file:  # since the entrant can read a command line
            file.write(b"".join(os.fsencode(str(word)) + b"\0" for word in view.arguments()))
            file.seek(0)
            bwrap = [str(shutil.which("bwrap")), "--args", str(file.fileno())]
            capped = ["prlimit", f"--nproc={MAX_THREADS + 16}", "--core=0", "--", *INIT, *words]
            options = {"env": environment(), "cwd": "/", "pass_fds": [file.fileno()]}
            super().__init__([*bwrap, *capped], memory, **options, **streams)
        self.tree.reaper, self.tree.further = self.pid, self.breach

    def playing_pids(self) -> list[int]:
        return [pid for first in children_of(self.pid) for pid in children_of(first)]

    def breach(self, threads: int) -> str:
        """Which cap it has passed, if any. The system's does not hold for root, nor count files."""
        if threads > MAX_THREADS:
            return f"ran more than {MAX_THREADS} processes and threads"
        with contextlib.suppress(OSError):
            # Its first process has a child only once the folders are the sandbox's own.
            for pid in filter(children_of, children_of(self.pid)):
                for place, (files, _) in zip(WRITABLE, _usage(pid), strict=True):
                    if files > MAX_FILES and _is_capped(pid, place):
                        return f"made more than {MAX_FILES:,} files"
        return self.other_breach()

    def _kill_and_reap(self) -> int:
        self.kill()  # which spares bubblewrap, so that it reaps the sandbox's first process
        self.wait_for_exit(END_SECONDS)
        self.tree.reaper = 0
        code = super()._kill_and_reap()
        return 128 - code if 128 < code < 160 else code  # it reports a signal as a shell does


def _usage(pid: int) -> list[tuple[int, int]]:
    """The files and the blocks in each writable folder of the sandbox that `pid` is in."""
    found = [os.statvfs(f"/proc/{pid}/root{place}") for place in WRITABLE]
    return [(each.f_files - each.f_ffree, each.f_blocks - each.f_bfree) for each in found]


def _is_capped(pid: int, place: str) -> bool:
    """Whether the folder is the sandbox's own. A build's is on the machine's disk instead."""
    found = os.statvfs(f"/proc/{pid}/root{place}")
    return found.f_blocks * found.f_frsize == DISK_MB << 20


def _remedy(cause: str) -> str:
    """What to do about the first line that bubblewrap printed."""
    if "Unknown option" in cause:
        return (
            "It needs bubblewrap 0.8 or newer, and Ubuntu 22.04 has 0.6. Put a newer bwrap on "
            "PATH, as with: conda install -c conda-forge bubblewrap"
        )
    if "prlimit" in cause:
        return "It needs prlimit. On Debian or Ubuntu: apt install util-linux"
    return (
        "It needs user namespaces, which a container may forbid. On Ubuntu 24.04, AppArmor does; "
        "allow them until the next boot with: "
        "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
    )


class EmptySandbox(Sandboxed):
    """A sandbox that waits for a forked Python worker to join it."""

    def __init__(self, view: View) -> None:
        streams: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        super().__init__(view, ["sh", "-c", "echo; exec cat"], stderr=subprocess.STDOUT, **streams)
        assert self.process.stdout is not None
        if (said := self.process.stdout.readline()) != b"\n":
            self.close()
            cause = said.decode(errors="replace").strip().rstrip(".")
            raise ArenaError(f"the sandbox cannot start: {cause}. {_remedy(cause)}")
        (self._first,) = children_of(self.pid)
        (self.inner_pid,) = children_of(self._first)
        self._at_first = _usage(self._first)

    def is_untouched(self) -> bool:
        try:
            return _usage(self._first) == self._at_first
        except OSError:
            return False

    def close(self) -> None:
        with self.process:
            self.end()


@cache
def require_sandbox() -> None:
    if not IS_LINUX or not shutil.which("bwrap"):
        raise ArenaError(
            "the sandbox needs Linux and bubblewrap. On Debian or Ubuntu: apt install bubblewrap"
        )
    EmptySandbox(View()).close()
