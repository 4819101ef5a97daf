"""`feedback/`: a private page for each entrant, which tells it nothing private of any other."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from arena.games.game import Game
from arena.hosting.processes.logs import log_name
from arena.report import summary
from arena.report.progress import status_of
from arena.report.public import hides_pairings, pseudonyms, public_title
from arena.report.redaction import Redaction, without_repeated_tracebacks
from arena.report.rendering import render
from arena.report.replay import Replay
from arena.report.replay_page import as_seen_by, film_of
from arena.report.worst_games import WorstGames
from arena.stats.analysis import Analysis
from arena.support.errors import FOREIGN_FAILURES, one_line
from arena.support.files import MARK, fresh_folder, is_link, name_for, reporting_in
from arena.support.progress import log, progress_bar
from arena.support.text import printable_lines, shortened

FOLDER, WORST_GAMES = "feedback", 3
MAX_LEAKS, MAX_FAULT_KINDS, MAX_LOG = 5, 20, 100_000


def has_feedback(folder: Path) -> bool:
    return (folder / FOLDER / MARK).exists()


def write_feedback(analysis: Analysis, folder: Path, game: Game | None) -> None:
    """Without the game, each page lists the moves of one game, which the run has stored."""
    labels = analysis.standings["agent"]
    with reporting_in(folder), progress_bar("Writing feedback", len(labels)) as show:
        pages = _Pages(analysis, folder, game)
        fresh_folder(folder / FOLDER)
        for place, label in enumerate(labels):
            show(place, "")
            (folder / FOLDER / f"{name_for(label)}.html").write_bytes(pages.render(place, label))


class _Pages:
    """No game's id is shown, and no order follows the labels: either tells who an opponent is."""

    def __init__(self, analysis: Analysis, folder: Path, game: Game | None) -> None:
        self._analysis, self._folder, self._game = analysis, folder, game
        self._own, board = pseudonyms(analysis, folder), analysis.standings
        is_hidden = hides_pairings(analysis)
        self._names = dict.fromkeys(self._own, "another entrant") if is_hidden else self._own
        self._worst, self._redaction = WorstGames(analysis), Redaction(analysis)
        self._columns = summary.short_columns(analysis, board)
        self._margins = summary.gain_margins(board)
        pairs = analysis.head_to_head.round({"mean_return": 9})
        pairs = pairs.assign(opponent=pairs["opponent"].map(self._names))
        self._pairs = dict(iter(pairs.sort_values(["mean_return", "opponent"]).groupby("agent")))
        self._faults = dict(iter(analysis.faults.groupby("agent")))
        status = status_of(analysis, folder)
        if status["state"] == "live":  # only the run's end rewrites these pages
            status["state"] = "unfinished"
        self._shared: dict[str, Any] = summary.page_values(analysis) | {
            "status": status,
            "gauntlet": summary.gauntlet(analysis, self._names),
        }

    def render(self, place: int, label: str) -> bytes:
        record, row = self._analysis.record, self._analysis.standings.iloc[place]
        losses, measured = self._worst.losses(label, WORST_GAMES), record.measurements.get(label)
        films = self._films(label, losses)
        # The usual note has its first fault, which is against the first opponent by label.
        note = "disqualified, for the faults below" if row["disqualified"] else row["note"]
        figures = {k: cells[place] for k, cells in self._columns.items() if k != "agent"}
        if margin := self._margins[place]:
            figures[self._shared["gain_name"]] += f" {margin}"
        return render(
            "feedback",
            "player" if films else None,
            **self._shared,
            title=f"{label} at {public_title(record.info.game)}",
            pseudonym=self._own[label],
            figures=figures,
            gain_method=row["exploitability_method"],
            note=self._redaction.for_page_of(label, note) if isinstance(note, str) else "",
            faults=self._causes(label),
            leaks=measured.leaks[:MAX_LEAKS] if measured else [],
            has_lost=bool(losses),
            films=films,
            game=self._stored_game(label) if losses and not films else None,
            pairs=self._pairs[label].to_dict("records") if label in self._pairs else [],
            log=self._log(label),
        )

    def _films(self, label: str, ids: list[int]) -> list[dict[str, Any]]:
        if not (game := self._game):
            return []
        try:
            films = [
                film_of(self._analysis, self._folder, game, k, label, self._names) for k in ids
            ]
        except FOREIGN_FAILURES as error:
            log.warning("The pages have no games to step through: %s", one_line(error))
            self._game = None
            return []
        return [film | {"faults": self._redacted(label, film["faults"])} for film in films]

    def _stored_game(self, label: str) -> dict[str, Any] | None:
        stored = dict(self._analysis.attachments.get("replays", {}).get(label, {}))
        if not stored:
            return None
        skipped = stored.pop("skipped")
        shown = as_seen_by(Replay(**stored), label, self._names)
        return asdict(shown) | {"skipped": skipped, "faults": self._redacted(label, shown.faults)}

    def _causes(self, label: str) -> list[tuple[str, str, int]]:
        """Each kind of fault, its cause and its count, the commonest first."""
        if label not in self._faults:
            return []
        counts: Any = self._faults[label].groupby(["status", "cause"]).size()
        commonest = counts.sort_values(ascending=False, kind="stable")[:MAX_FAULT_KINDS]
        return [
            (status, self._redaction.for_page_of(label, cause), count)
            for (status, cause), count in commonest.items()
        ]

    def _log(self, label: str) -> str:
        path = self._folder / "logs" / log_name(label)
        if is_link(path) or is_link(path.parent) or not path.is_file():
            return ""
        text = shortened(without_repeated_tracebacks(path.read_text("utf-8", "replace")), MAX_LOG)
        return printable_lines(self._redaction.for_page_of(label, text))

    def _redacted(self, label: str, texts: list[str]) -> list[str]:
        return [self._redaction.for_page_of(label, text) for text in texts]
