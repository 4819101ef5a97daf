"""Read and check the list of entrants, before anything is trained or played."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from arena.games.game import Game
from arena.loading.archives import stem_of
from arena.loading.entrants import MAX_LABEL, Author, Candidate, read_candidate, spec_text
from arena.loading.folders import distinct_tails, find_entrants, submission_in
from arena.loading.hand_ins.unpacking import HandIn
from arena.loading.programs import ProgramSource
from arena.loading.sources import BrokenSource, CodeSource, SavedSource, Source
from arena.loading.specs import split_label
from arena.loading.user_code import CodeLocation, find_path
from arena.play.sides import Sides
from arena.support.errors import one_line
from arena.support.progress import log
from arena.support.text import printable
from arena.tournament.intake import Intake, is_packed
from arena.training.entrants import source_of
from arena_kernels.errors import ArenaError

MAX_ENTRANTS, MAX_ON_A_LADDER = 500, 5_000


class Entry(NamedTuple):
    """An entrant as the user gave it."""

    thing: Any
    label: str | None = None
    folder: Path = Path()  # what its paths are relative to
    place: str = ""  # the file that it is written in, for errors
    found: bool = False  # in a folder or by a pattern, and not named by the user
    owns_folder: bool = False  # whether it was found alone in a folder that has its label
    hand_in: HandIn | None = None  # if it was unpacked from an archive, a notebook or an export
    team: int | None = None  # the one side that it plays
    typed: str = ""  # the path of an archive or a notebook that the user named without a label

    @property
    def authors(self) -> tuple[Author, ...]:
        if self.hand_in:
            return self.hand_in.authors
        return (Author((str(self.label),)),) if self.found else ()


def entries_of(agents: Mapping[str, Any] | Iterable[Any]) -> list[Entry]:
    if isinstance(agents, Mapping):
        return [_entry(thing, label) for label, thing in agents.items()]
    if isinstance(agents, str | os.PathLike):
        agents = [agents]
    return [_entry(thing, None) for thing in agents]


def _entry(thing: Any, label: str | None) -> Entry:
    """A dict is written as a table in a tournament file is."""
    if not isinstance(thing, dict):
        return Entry(thing, label)
    if "spec" not in thing or thing.keys() - {"spec", "label", "team"}:
        raise ArenaError(
            'an entrant that is a dict has a "spec", and may have a "label" and a "team"'
        )
    return Entry(thing["spec"], thing.get("label", label), team=thing.get("team"))


def read_entries(
    entries: list[Entry],
    game: Game,
    sandboxed: bool = False,
    most: int = MAX_ENTRANTS,
    least: int = 2,
) -> list[Candidate]:
    """The candidates for entries that have been `expanded`, in order of label."""
    if not least <= len(entries) <= most:
        more = (
            f". A ladder takes {MAX_ON_A_LADDER:,}."
            if most < len(entries) <= MAX_ON_A_LADDER
            else ""
        )
        raise ArenaError(
            f"a tournament takes from {least} to {most:,} entrants, not {len(entries):,}{more}"
        )
    candidates = [_read(entry, game, sandboxed) for entry in entries]
    _relabel_checkpoints(candidates, entries)
    _relabel_namesakes(candidates, entries)
    _relabel_clashes(candidates, entries)
    label, count = Counter(each.label for each in candidates).most_common(1)[0]
    if count > 1:
        specs = " and ".join([each.spec for each in candidates if each.label == label][:2])
        raise ArenaError(
            f'two entrants are labelled "{label}": {specs}. Give one its own label, as NAME=SPEC, '
            "or in Python by a dict."
        )
    return sorted(candidates, key=lambda candidate: candidate.label)


def with_fixed_teams(sides: Sides, candidates: list[Candidate]) -> Sides:
    """The sides, with the entrants that play only one of them."""
    fixed = {each.label: each.team for each in candidates if each.team is not None}
    numbers = range(len(sides.teams))
    for label, team in fixed.items():
        if type(team) is not int or team not in numbers:
            known = " and ".join(f"{k} (seats {list(own)})" for k, own in enumerate(sides.teams))
            raise ArenaError(f'"{label}" has team = {team!r}, but the teams are {known}')
    if len(fixed) == len(candidates) and (empty := set(numbers).difference(fixed.values())):
        raise ArenaError(f"no entrant plays team {min(empty)}. Add one, or one without a team.")
    return sides if sides.is_cooperative else replace(sides, fixed=fixed)


def _relabel_checkpoints(candidates: list[Candidate], entries: list[Entry]) -> None:
    """Checkpoints that a shell's pattern has listed, such as `nfsp/0` and `deep_cfr/0`."""
    folders = {
        number: each.origin.saved.folder
        for number, (each, entry) in enumerate(zip(candidates, entries, strict=True))
        if isinstance(each.origin, SavedSource) and each.origin.saved.folder and entry.label is None
        if each.label == each.origin.saved.folder.resolve().name
    }
    if len({candidates[number].label for number in folders}) < len(folders):
        for number, label in zip(folders, distinct_tails(list(folders.values())), strict=True):
            candidates[number] = replace(candidates[number], label=_storable(label)[-MAX_LABEL:])


def _relabel_namesakes(candidates: list[Candidate], entries: list[Entry]) -> None:
    """Label the files of one name, such as `main.py` and `old/main.py`, by their typed paths."""
    namesakes = defaultdict[str, dict[int, str]](dict)
    for number, (each, entry) in enumerate(zip(candidates, entries, strict=True)):
        is_unlabelled = entry.label is None and isinstance(entry.thing, str | os.PathLike)
        is_file = isinstance(each.origin, CodeSource) and each.origin.location.path
        if entry.typed or (
            is_unlabelled and is_file and spec_text(entry.thing).strip() == each.spec
        ):
            namesakes[each.label][number] = os.path.normpath(entry.typed or each.spec)
    for paths in namesakes.values():
        short = [str(Path(path).parent / stem_of(Path(path).name)) for path in paths.values()]
        labels = short if len(set(short)) == len(paths) else paths.values()
        if len({os.path.realpath(path) for path in paths.values()}) == len(paths) > 1:
            for number, label in zip(paths, labels, strict=True):
                candidates[number] = replace(
                    candidates[number], label=_storable(label)[-MAX_LABEL:]
                )


def _relabel_clashes(candidates: list[Candidate], entries: list[Entry]) -> None:
    """A file that was found gives way to another entrant of its name, as `random.py` must."""
    order = sorted(range(len(entries)), key=lambda number: entries[number].found)
    taken = {each.label for each in candidates}
    owners: dict[str, Candidate] = {}
    for number in order:
        candidate = candidates[number]
        owner = owners.setdefault(candidate.label, candidate)
        if entries[number].found and Path(owner.spec) != Path(candidate.spec):
            path = Path(candidate.spec)
            names = [path.name, f"{path.parent.name}/{path.name}"]
            names = [f"{candidate.label} (hand-in)"] if entries[number].hand_in else names
            numbered = (f"{path.name[:100]} ({copy})" for copy in range(2, len(entries) + 2))
            label = next(k for k in chain(names, numbered) if k not in taken and is_label(k))
            taken.add(label)
            candidates[number] = replace(candidate, label=label)
            log.warning(
                '%s is entered as "%s", since another entrant is labelled "%s".',
                *map(printable, (candidate.spec, label, candidate.label)),
            )


def expanded(entry: Entry, intake: Intake) -> list[Entry]:
    """One for each entrant of a folder, a pattern or an export."""

    def unpacked(each: HandIn) -> Entry:
        return Entry(each.path, each.label, Path(), entry.place, True, True, each, entry.team)

    if not isinstance(entry.thing, str | os.PathLike):
        return [entry]
    with _placed(entry):
        text = spec_text(entry.thing).strip()
        label, rest = (entry.label, text) if entry.label else split_label(text, entry.folder)
        if isinstance(label, str) and is_packed(path := find_path(rest, entry.folder)):
            return [unpacked(intake.one(path, label))]
        if entry.label is not None:
            return [entry]
        if (hand_ins := intake.many(text, entry.folder)) is not None:
            typed = text if len(hand_ins) == 1 and is_packed(find_path(text, entry.folder)) else ""
            return [unpacked(each)._replace(typed=typed) for each in hand_ins]
        if (found := find_entrants(text, entry.folder, intake.submissions)) is None:
            return [entry]
        return [
            unpacked(intake.one(path, label))
            if is_packed(path)
            else entry._replace(
                thing=path,
                label=label,
                found=True,
                owns_folder=path.stem != label == path.parent.name,
            )
            for label, path in found
        ]


@contextmanager
def _placed(entry: Entry) -> Iterator[None]:
    try:
        yield
    except ArenaError as error:
        if not entry.place:
            raise
        raise ArenaError(f"{entry.place}: {error}") from error


def _read(entry: Entry, game: Game, sandboxed: bool) -> Candidate:
    with _placed(entry):
        if entry.found:
            candidate = Candidate("", str(entry.thing), found_source(entry, game))
        else:
            candidate = read_candidate(entry.thing, game, entry.folder, sandboxed=sandboxed)
        label = candidate.label if entry.label is None else entry.label
        if isinstance(label, str):
            label = _storable(label)
        if entry.found:
            label = label[:MAX_LABEL] if label[:MAX_LABEL].strip() else repr(label[:20])
        if not is_label(label):
            raise ArenaError(f"a label is text of 1 to {MAX_LABEL} characters, not {label!r}")
        spec = _storable(candidate.spec)
        given: dict[str, Any] = {"place": entry.place, "authors": entry.authors, "team": entry.team}
        return replace(candidate, label=label, spec=spec, **given)


def is_label(label: object) -> bool:
    return isinstance(label, str) and bool(label.strip()) and len(label) <= MAX_LABEL


def _storable(text: str) -> str:
    """The bytes of a file's name that are not UTF-8 are spelt out, as in `Jos\\xe9`."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:x}", text)


def found_source(entry: Entry, game: Game) -> Source:
    """Whatever is wrong with one entrant of a folder is its own fault, and stops no run."""
    path = entry.thing
    if entry.hand_in and entry.hand_in.refusal:
        return BrokenSource(_storable(entry.hand_in.refusal))
    try:
        if script := submission_in(path, game.submission_files):
            return CodeSource(CodeLocation(script.resolve(), "", ""), {}, True, True)
        if path.is_file():
            path.open("rb").close()
            location, depth = (
                CodeLocation(path.resolve(), "", ""),
                entry.hand_in.depth if entry.hand_in else 0,
            )
            return CodeSource(location, {}, True, entry.owns_folder, depth=depth)
        source = source_of(read_candidate(path.resolve(), game), game)
        if not isinstance(source, ProgramSource):
            source.factory(game)
    except Exception as error:
        return BrokenSource(_storable(one_line(error)))
    return source
