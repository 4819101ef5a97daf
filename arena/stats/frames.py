"""The tables that users see. A figure that does not apply is missing, never 0."""

from collections.abc import Iterator
from math import nan
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from arena.stats.confidence_intervals import Margins
from arena.stats.paired_differences import PairedDifferences
from arena.stats.ranks import Ranks
from arena.stats.record import Record
from arena.stats.tally import Meeting, Sums, Tally

LEADERBOARD_COLUMNS = [
    *("rank", "agent", "games", "mean_return", "ci_low", "ci_high", "win_rate", "elo"),
    *("nash_conv", "exploitability", "exploitability_method", "faults"),
    *("raw_mean_return", "fault_free_mean_return", "welfare", "method"),
    *("rank_low", "rank_high", "tied_with_next", "deals_to_separate"),
    *("elo_ci_low", "elo_ci_high", "nash_average", "nash_weight", "alpha_rank"),
    *("nash_conv_ci_low", "nash_conv_ci_high", "disqualified", "note"),
]
HEAD_TO_HEAD_COLUMNS = [
    *("agent", "opponent", "games", "mean_return", "ci_low", "ci_high"),
    *("wins", "draws", "losses", "exact_return"),
    *("raw_mean_return", "fault_free_mean_return", "welfare", "method"),
]
FAULT_COLUMNS = ["agent", "status", "cause", "game_id", "table_id", "deal", "seat"]
DEALS_A_PART = 100_000


def leaderboard(tally: Tally, margins: PairedDifferences, ranks: Ranks) -> pd.DataFrame:
    record, all_faults = tally.record, faults(tally.record)
    rows = []
    for label, standing in ranks.rows().items():
        meetings = [tally.meetings[label, other] for other in tally.opponents[label]]
        rates = [meeting.points / meeting.sums.games for meeting in meetings]
        own_faults = all_faults[all_faults["agent"] == label]
        rows.append(
            {
                "agent": label,
                "tied_with_next": False,
                **standing,
                **_means(tally, tally.overall[label], ranks.means[label], meetings),
                **_interval(ranks.means[label], margins.of_label(label)),
                "win_rate": fmean(rates) if rates else nan,
                **_exploitability(record, label),
                "faults": own_faults["game_id"].nunique(),
                "disqualified": label in record.disqualified,
                "note": _note(tally, margins, ranks, label, list(own_faults["cause"])),
            }
        )
    table = pd.DataFrame(rows, columns=LEADERBOARD_COLUMNS)
    return table.astype({"rank_low": "Int64", "rank_high": "Int64"})


def _note(
    tally: Tally, margins: PairedDifferences, ranks: Ranks, label: str, causes: list[str]
) -> str | None:
    notes = [_standing_note(tally, ranks, label, causes)]
    if label not in tally.record.disqualified:
        notes.append(_repeats_note(tally, margins, label))
    return "; and ".join(filter(None, notes)) or None


def _repeats_note(tally: Tally, margins: PairedDifferences, label: str) -> str | None:
    opponents = tally.opponents[label]
    if count := sum(tally.meetings[label, other].repeats for other in opponents):
        return (
            f"games that repeat, against {count} of {len(opponents)} opponents: they count once, "
            "and --openings can vary them"
        )
    if margins.errors[label].replayed_squares:
        return "results that recur in every block of 100 deals, which widens its interval"
    return None


def _standing_note(tally: Tally, ranks: Ranks, label: str, causes: list[str]) -> str | None:
    record, groups = tally.record, ranks.groups
    if label in record.disqualified:
        return f"disqualified: {causes[0]}"
    if not tally.opponents[label]:
        return "no games that count: it has met nobody who is not disqualified"
    if len(groups) > 1:
        number = next(number for number, group in enumerate(groups, 1) if label in group)
        return f"a rank within group {number} of {len(groups)} only: the groups never met"
    if label in record.unfinished:
        return "games still to play: the run was interrupted, and its command carries on"
    if causes and tally.lowest < record.info.min_return:
        return (
            f"forfeits that pay {record.info.min_return:g}, where one game paid {tally.lowest:g}: "
            "give the game's spec a min_return"
        )
    measured = record.measurements.get(label)
    if not (measured and measured.failure):
        return None
    return f"no {'exact figures' if measured.figures else 'exploitability'}: {measured.failure}"


def _exploitability(record: Record, label: str) -> dict[str, Any]:
    found = record.measurements[label].figures if label in record.measurements else None
    fields = {
        "nash_conv": "nash_conv",
        "exploitability": "exploitability",
        "nash_conv_ci_low": "ci_low",
        "nash_conv_ci_high": "ci_high",
    }
    values = {column: getattr(found, field, None) for column, field in fields.items()}
    numbers = {column: nan if value is None else value for column, value in values.items()}
    return numbers | {"exploitability_method": found.method if found else None}


def head_to_head(tally: Tally, margins: PairedDifferences, order: list[str]) -> pd.DataFrame:
    rows = []
    for pair in ((label, other) for label in order for other in order):
        if meeting := tally.meetings.get(pair):
            rows.append(
                {
                    "agent": pair[0],
                    "opponent": pair[1],
                    **_means(tally, meeting.sums, meeting.mean, [meeting]),
                    **_interval(meeting.mean, margins.of_pair(pair)),
                    "wins": meeting.wins,
                    "draws": meeting.draws,
                    "losses": meeting.sums.games - meeting.wins - meeting.draws,
                    "exact_return": meeting.exact,
                }
            )
    return pd.DataFrame(rows, columns=HEAD_TO_HEAD_COLUMNS)


def _interval(mean: float, margins: Margins) -> dict[str, float]:
    return {"ci_low": mean - margins.below, "ci_high": mean + margins.above}


def _means(tally: Tally, sums: Sums, mean: float, meetings: list[Meeting]) -> dict[str, Any]:
    if not meetings:
        return {"games": 0}
    raw = all(each.sampled and not each.adjusted for each in meetings)
    exact = not any(each.sampled for each in meetings)
    return {
        "games": sums.games,
        "mean_return": mean,
        "raw_mean_return": sums.total / sums.rows,
        "fault_free_mean_return": sums.clean_total / sums.clean_rows if sums.clean_rows else nan,
        "welfare": nan if tally.constant_sum else sums.welfare / sums.games,
        "method": "exact" if exact else "raw" if raw else "adjusted",
    }


def seats(tally: Tally, margins: PairedDifferences) -> pd.DataFrame:
    """Each seat's mean return, over all the games that count."""
    rows = [
        {"seat": seat, "mean_return": mean, **_interval(mean, margins.errors[seat].margins())}
        for seat, mean in enumerate(tally.seat_means().tolist() if tally.seat_weights else ())
    ]
    return pd.DataFrame(rows, columns=["seat", "mean_return", "ci_low", "ci_high"])


def faults(record: Record) -> pd.DataFrame:
    rows = [
        (
            table.seatings[fault.seating][fault.seat],
            fault.status,
            fault.cause,
            record.first_game_ids[number] + fault.deal * len(table.seatings) + fault.seating,
            number,
            fault.deal,
            fault.seat,
        )
        for number, table in enumerate(record.tables)
        for fault in table.faults
    ]
    return pd.DataFrame(rows, columns=FAULT_COLUMNS)


def games(record: Record) -> Iterator[pd.DataFrame]:
    """In parts, so that they can be written without being held."""
    for number, table in enumerate(record.tables):
        for first in range(0, table.deals, DEALS_A_PART):
            deals = range(first, first + DEALS_A_PART)
            played = table.games(deals)
            status = np.empty(played.returns.shape, object)
            status.fill("ok")
            for fault in table.faults:
                if fault.deal in deals:
                    status[fault.seating, fault.seat, fault.deal - first] = fault.status
            every_seat = np.broadcast_to(played.played[:, None], status.shape)
            deal, seating, seat = np.nonzero(every_seat.transpose(2, 0, 1))
            offset = (first + deal) * len(table.seatings) + seating
            columns = {
                "game_id": record.first_game_ids[number] + offset,
                "table_id": number,
                "deal": first + deal,
                "seat": seat,
                "agent": np.array(table.seatings, object)[seating, seat],
                "return": played.returns[seating, seat, deal],
                "status": status[seating, seat, deal],
            }
            yield pd.DataFrame(columns)
