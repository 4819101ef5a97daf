"""`public/index.html`, which anyone may see, and the private list of its pseudonyms."""

import csv
import re
import secrets
from pathlib import Path
from typing import Any

import pandas as pd

from arena.report import summary
from arena.report.board import board_values
from arena.report.csv_files import inert, to_csv
from arena.report.rendering import render
from arena.stats.analysis import Analysis
from arena.support.files import is_link, name_for, refuse_links, write_atomically
from arena.support.progress import log
from arena.support.seeds import GUESSABLE
from arena_kernels.errors import ArenaError

PSEUDONYMS, PAGE = "pseudonyms.csv", "public/index.html"
COLOURS = (
    "amber azure beige bronze cobalt copper coral crimson golden indigo ivory jade lilac maroon "
    "ochre olive scarlet silver teal violet"
)
ANIMALS = (
    "badger beaver bison condor crane dolphin falcon ferret gazelle gecko heron ibex jaguar koala "
    "lemur lynx marten newt otter panda puffin raven salmon tapir walrus"
)


def hides_pairings(analysis: Analysis) -> bool:
    """Whether anyone could repeat the draw, and match its labels to the pairings on a page."""
    info = analysis.record.info
    is_drawn = info.schedule != "round_robin" and not info.others.get("seeding")
    return is_drawn and info.seed < GUESSABLE


def pseudonyms(analysis: Analysis, folder: Path) -> dict[str, str]:
    """By label. Each is drawn at random once, so nothing public can be used to work it out."""
    path, board = folder / PSEUDONYMS, analysis.standings
    rows = _stored(path)
    taken, before = {row["pseudonym"] for row in rows.values()}, dict(rows)
    owners = {k: summary.owners(analysis, k) for k in ("id", "name")}
    if not rows and hides_pairings(analysis):
        log.info(
            "The pages leave out who met whom: with so small a seed, that would tell who is behind "
            "the pseudonyms. A run with --sandbox or a long secret --seed shows it."
        )
    for label in board["agent"]:
        name = rows.get(inert(label), {}).get("pseudonym")
        while not name:
            drawn = f"{secrets.choice(COLOURS.split())}-{secrets.choice(ANIMALS.split())}"
            drawn += f"-{10 + secrets.randbelow(90)}"
            name = "" if drawn in taken else drawn
        taken.add(name)
        owner = {column: inert(known.get(label, "")) for column, known in owners.items()}
        page = inert(f"feedback/{name_for(label)}.html")
        rows[inert(label)] = {"agent": inert(label), "pseudonym": name, **owner, "feedback": page}
    if rows != before:
        write_atomically(path, to_csv(pd.DataFrame([rows[label] for label in sorted(rows)])))
    return {label: rows[inert(label)]["pseudonym"] for label in board["agent"]}


def share_pseudonyms(source: Path, target: Path) -> None:
    """Give `target`'s folder the pseudonyms that it lacks, so that a suite's games agree."""
    own = _stored(target / PSEUDONYMS)
    if (rows := _stored(source / PSEUDONYMS) | own) != own:
        write_atomically(target / PSEUDONYMS, to_csv(pd.DataFrame([rows[k] for k in sorted(rows)])))


def _stored(path: Path) -> dict[str, dict[str, str]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return {
                row["agent"]: row | {"pseudonym": row["pseudonym"]} for row in csv.DictReader(file)
            }
    except FileNotFoundError:
        return {}
    except (KeyError, UnicodeDecodeError, csv.Error):
        raise ArenaError(
            f"{path} is not CSV in UTF-8 with the columns agent and pseudonym. Mend it, or delete "
            "it to draw new pseudonyms."
        ) from None


def public_title(game: str) -> str:
    """A game's spec, without its folders or any argument that may be private."""
    name, _, arguments = game.partition("(")
    name = re.sub(r".*(/|\.py:)", "", name)
    return name if re.search(r"seed|[/.\"']", arguments) or not arguments else f"{name}({arguments}"


def has_public_page(folder: Path) -> bool:
    """Whether the folder has one that was written here, by any release."""
    path = folder / PAGE
    return not is_link(path) and path.is_file() and b"Entrants have pseudonyms" in path.read_bytes()


def write_public_page(analysis: Analysis, folder: Path, status: dict[str, Any]) -> None:
    info, path = analysis.record.info, folder / PAGE
    values = board_values(analysis, status, pseudonyms(analysis, folder))
    if hides_pairings(analysis):
        values |= dict.fromkeys(("bracket", "map", "meetings", "upset"))
    page = render(
        "public",
        **values,
        title=public_title(info.game),
        info={"until_decided": info.until_decided},
        public=True,
    )
    refuse_links([path.parent])
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, page)
