"""The folder of a command that has no `--out`: the one that it had before, or else a free one."""

import os
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatch
from itertools import chain, count
from pathlib import Path
from typing import Any, Self

from arena.games.game import Game
from arena.loading.checkpoints import MANIFEST
from arena.loading.specs import split_label
from arena.loading.user_code import find_path
from arena.store.connection import Database, refusing_damage
from arena.store.sqlite import FILE, SUITE, RunInfo, Store
from arena.studies.run_folders import RUNS, SOURCE
from arena.suites.folder import game_folder, read_manifest, stored_info
from arena.support.progress import log
from arena.support.seeds import BLOCK
from arena.tournament.entries import Entry
from arena.tournament.ladder import games_of
from arena.tournament.options import Rules
from arena_kernels.errors import ArenaError

PARENT = Path("runs")
# These options can grow, or only measure and show the same games, so they make no other run.
SAME_RUN = {"deals", "games", "questions", "exploit_minutes", "rank_by", "roster"}


@dataclass(frozen=True)
class Command:
    """What an `arena run` asked for. Its store keeps this, so that a later command can tell."""

    rules: dict[str, Any]
    entries: list[str]  # as they were typed: a tournament file or a folder of bots is one
    deals: int
    games: int  # a ladder's budget, or 0 for its default

    @classmethod
    def of(cls, game: Game, entries: list[Entry], rules: Rules) -> Self:
        typed = [_path(each.place) if each.place else _entry(each.thing) for each in entries]
        return cls._of(game.loaded_from.address, game.version, sorted(set(typed)), rules)

    @classmethod
    def _of(cls, game: str | None, version: int, entries: list[str], rules: Rules) -> Self:
        given = rules.model_dump(include=set(Rules.model_fields) - SAME_RUN, exclude_defaults=True)
        for name in ("seeding", "openings"):
            if isinstance(given.get(name), str):
                given[name] = _path(given[name])
        given |= {"game": str(game).removeprefix(f"{Path.cwd()}{os.sep}"), "version": version}
        deals = (rules.deals or 1) if rules.schedule == "ladder" else rules.most_deals
        return cls(given, entries, deals, rules.games or 0)

    @classmethod
    def inferred(cls, info: RunInfo, entries: list[str]) -> Self:
        """Of a store that keeps none, as one from Python or from an earlier release."""
        rules = Rules.model_construct(**vars(info) | info.others)
        unknown: dict[str, Any] = {"seed": 0} if rules.sandbox else {}
        unknown |= {"deals": None} if info.schedule == "ladder" and info.deals > BLOCK else {}
        return cls._of(info.address, info.game_version, entries, rules.model_copy(update=unknown))

    def carries_on(self, earlier: "Command") -> bool:
        """Whether it asks for all that the earlier one did, so that no result is lost."""
        enough = self.deals >= earlier.deals and self.games >= earlier.games
        return self.rules == earlier.rules and enough and set(self.entries) >= set(earlier.entries)


class TournamentFolder:
    def __init__(self, game: Game, entries: list[Entry], rules: Rules) -> None:
        self._entries, self._command = entries, Command.of(game, entries, rules)
        self.is_default = False

    def choose(self, name: str) -> Path:
        self.is_default = True
        return self.own(name) or _first_free(name, _holds_a_run)

    def own(self, name: str) -> Path | None:
        """Of the runs that this command carries on, the one that has the most."""
        sizes = {folder: self.size_of(folder) for folder in _namesakes(name)}
        return max(filter(sizes.get, sizes), key=sizes.__getitem__, default=None)

    def size_of(self, folder: Path) -> tuple[int, ...]:
        """How much the folder's run has, or nothing unless this command carries that on."""
        earlier = self._held_in(folder)
        if not (earlier and self._command.carries_on(earlier)):
            return ()
        return len(earlier.entries), earlier.deals, earlier.games

    def attachments(self, store: Store) -> dict[str, Any]:
        """What the store must keep. Another run may have begun there since the choice."""
        earlier = self._kept_by(store) if self.is_default else None
        if earlier and not self._command.carries_on(earlier):
            raise ArenaError("another run has just taken this one's folder. Run it again.")
        return {"command": asdict(self._command)}

    def _held_in(self, folder: Path) -> Command | None:
        if not (folder / FILE).is_file():
            return None
        with (
            refusing_damage(folder / FILE),
            closing(Store(Database.for_reading(folder / FILE))) as store,
        ):
            return self._kept_by(store)

    def _kept_by(self, store: Store) -> Command | None:
        if (info := store.info()) is None:
            return None
        specs = [each.spec for each in store.entrants()]
        if kept := store.attachments().get("command"):
            earlier = Command(**kept)
        else:
            missing = [k for k in specs if not any(_enters(each, k) for each in self._entries)]
            earlier = Command.inferred(info, missing or self._command.entries)
        # A ladder without a budget keeps every stored table. One with a budget must fit those that
        # the earlier one counted.
        tables = store.ladder_tables(store.entrants()) if self._command.games else []
        games = sum(map(games_of, tables))
        return replace(earlier, games=min(games, earlier.games or games))


class SuiteFolder:
    """The folder of a command with several games. `from_file` says that a file lists them."""

    def __init__(
        self, games: list[Game], entries: list[Entry], rules: Rules, from_file: bool
    ) -> None:
        self._parts = {game.spec: TournamentFolder(game, entries, rules) for game in games}
        self._from_file = from_file

    def choose(self, name: str) -> Path:
        """A file's single run becomes its suite."""
        for part in self._parts.values():
            part.is_default = True
        singles = (part.own(name) for part in self._parts.values() if self._from_file)
        return self.own(name) or next(filter(None, singles), _first_free(name, _holds_a_run))

    def own(self, name: str) -> Path | None:
        """Of the suites that this command carries on, the one that has the most."""
        sizes = {folder: self._size_of(folder) for folder in _namesakes(name)}
        return max(filter(sizes.get, sizes), key=sizes.__getitem__, default=None)

    def _size_of(self, folder: Path) -> tuple[int, ...]:
        """A file may drop games, as it may drop entrants. A command that does is another run."""
        manifest = read_manifest(folder)
        common = self._parts.keys() & (manifest.games if manifest else ())
        if not (manifest and common and (self._from_file or len(common) == len(manifest.games))):
            return ()
        stored = {k: own for k in self._parts if stored_info(own := game_folder(folder, k))}
        sizes = [self._parts[spec].size_of(own) for spec, own in stored.items()]
        return (len(common), *max(sizes, default=())) if all(sizes) else ()

    def singles(self, name_of: Callable[[str], str]) -> dict[str, Path]:
        """By spec, the default folders of the single runs that this command carries on."""
        return {k: own for k, part in self._parts.items() if (own := part.own(name_of(k)))}

    def attachments(self, game: Game, store: Store) -> dict[str, Any]:
        return self._parts[game.spec].attachments(store)


def study_folder(file: Path) -> Path:
    """A study's folder belongs to its file, however that is edited."""

    def source(folder: Path) -> str | None:
        return os.fsdecode((folder / SOURCE).read_bytes()) if (folder / SOURCE).is_file() else None

    def is_taken(folder: Path) -> bool:
        return any((folder / name).exists() for name in (SOURCE, FILE, SUITE, MANIFEST))

    own = (folder for folder in _namesakes(file.stem) if source(folder) == _path(file))
    return next(own, None) or _first_free(file.stem, is_taken)


def _holds_a_run(folder: Path) -> bool:
    return any((folder / k).exists() for k in (MANIFEST, RUNS, SUITE)) or bool(stored_info(folder))


def _namesakes(name: str) -> list[Path]:
    pattern = re.escape(name) + r"(-\d+)?"
    return sorted(folder for folder in PARENT.glob("*") if re.fullmatch(pattern, folder.name))


def _first_free(name: str, is_taken: Callable[[Path], bool]) -> Path:
    folders = chain([PARENT / name], (PARENT / f"{name}-{number}" for number in count(2)))
    free = next(folder for folder in folders if not is_taken(folder))
    if free != PARENT / name:
        log.info("%s holds another run, so this one goes in %s.", PARENT / name, free)
    return free


def _path(path: str | Path) -> str:
    """From the working folder, so that it can be moved with its runs."""
    return os.path.relpath(path)


def _entry(text: str) -> str:
    label, spec = split_label(text, Path())
    return f"{label}=" * bool(label) + (spec and _path(spec))


def _enters(entry: Entry, spec: str) -> bool:
    """Whether the entry is that spec, or a folder or a pattern that has it."""
    text = split_label(entry.thing, entry.folder)[1]
    place = _path(find_path(text, entry.folder))
    return spec == text or any(fnmatch(_path(spec), k) for k in (place, f"{place}/*"))
