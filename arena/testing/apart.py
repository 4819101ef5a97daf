"""Check a compiled game in a process of its own, so that a crash or a hang is reported."""

import contextlib
import mmap
import os
import pickle
import subprocess
import tempfile
from collections.abc import Callable
from typing import Any

import cloudpickle
import psutil

from arena.games.compiled_contract import Contract
from arena.games.compiled_game import CompiledGame
from arena.hosting.processes.child import Command, python_command
from arena.loading.games import load_game
from arena.testing.findings import CheckError

TRACE_BYTES = 24  # at the start of the shared file, which then has the task, and later the result
HANG_SECONDS = 5.0  # of processor time, in one call

Check = Callable[[CompiledGame, int, Any], dict[str, str]]


def check_apart(game: CompiledGame, games: int, check: Check) -> dict[str, str]:
    """What `check(game, games, trace)` returns or raises in a new interpreter."""
    with tempfile.TemporaryFile(buffering=0) as file:
        task = cloudpickle.dumps((game.loaded_from.address or game, games, check))
        file.write(bytes(TRACE_BYTES) + task)
        with mmap.mmap(file.fileno(), TRACE_BYTES) as trace:
            command = python_command(__name__, file.fileno())
            child = Command(command, pass_fds=[file.fileno()], stdin=subprocess.DEVNULL)
            try:
                hung = _hangs(child, trace)
            finally:
                ending = child.end()
            function = trace[8:].rstrip(b"\0").decode(errors="replace")
        file.seek(TRACE_BYTES + len(task))
        result = file.read()
    if hung:
        raise CheckError({"hang": f"{function}() ran for {HANG_SECONDS:g} seconds on end"}, {})
    if child.code or not result:
        place = f"in {function}()" if function else "in play"
        raise CheckError({"crash": f"the game crashed {place}: {ending}"}, {})
    passed, problems, states = pickle.loads(result)
    if not problems and states != _some_states(game):
        problems["contract"] = (
            "the same moves gave other states in another process. Keep no pointer in a state, not "
            "even to a table: states are sent between processes."
        )
        del passed["contract"]
    if problems:
        raise CheckError(problems, passed)
    return dict(passed)


def _hangs(child: Command, trace: mmap.mmap) -> bool:
    """Wait until it exits, or until it has spent too long in one call."""
    call, since = b"", 0.0
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(child.pid)
        while process.status() != psutil.STATUS_ZOMBIE:
            now = sum(process.cpu_times()[:2])
            if trace[:] != call or not trace[8]:
                call, since = trace[:], now
            elif now - since > HANG_SECONDS:
                return True
            child.wait_for_exit(0.1)
    return False


def _some_states(game: CompiledGame) -> list[bytes]:
    contract = Contract(game._struct, game.max_length)
    starts = [contract.start().state for _ in range(10)]
    return [state.data for state in (*starts, *map(contract.finish, starts))]


def main(descriptor: int) -> None:
    with os.fdopen(descriptor, "r+b") as file:
        file.seek(TRACE_BYTES)
        given, games, check = pickle.loads(file.read())
        game = load_game(given)
        assert isinstance(game, CompiledGame)
        try:
            passed = check(game, games, mmap.mmap(descriptor, TRACE_BYTES))
        except CheckError as error:
            pickle.dump((error.passed, error.problems, None), file)
        else:
            pickle.dump((passed, {}, _some_states(game)), file)
