"""The tables that users see. A figure that does not apply is missing, never 0."""

from math import nan
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from arena.evaluation.figures import Exploitability
from arena.tables.ratings import elo_ratings
from arena.tables.record import Record
from arena.tables.tally import Sums, Tally

FAULT_COLUMNS = ["agent", "status", "cause", "game_id", "table_id", "deal", "seat"]
HEAD_TO_HEAD_COLUMNS = [
    "agent",
    "opponent",
    "games",
    "mean_return",
    "ci_low",
    "ci_high",
    "wins",
    "draws",
    "losses",
    "exact_return",
    "raw_mean_return",
    "fault_free_mean_return",
    "welfare",
]


def leaderboard(record: Record, tally: Tally) -> pd.DataFrame:
    ratings, all_faults = _ratings(record, tally), faults(record)
    rows = []
    for label in record.labels:
        pairs = [(label, other) for other in tally.opponents[label]]
        mean = fmean(tally.pairs[pair].mean for pair in pairs) if pairs else nan
        rates = [(tally.wins[p] + tally.draws[p] / 2) / tally.pairs[p].games for p in pairs]
        own_faults = all_faults[all_faults["agent"] == label]
        measured = record.measurements.get(label)
        figures = measured if isinstance(measured, Exploitability) else None
        note = f"no exploitability: {measured}" if isinstance(measured, str) else None
        if len(own_faults) and tally.lowest < record.info.min_return:
            note = (
                f"forfeits that pay {record.info.min_return:g}, where one game paid "
                f"{tally.lowest:g}: give the game's spec a min_return"
            )
        if not pairs:
            note = "no games that count: it has met nobody who is not disqualified"
        if label in record.disqualified:
            note = f"disqualified: {own_faults['cause'].iloc[0]}"
        rows.append(
            {
                "agent": label,
                **_interval(tally.overall[label].games, mean, tally.spreads[label].margin),
                "win_rate": fmean(rates) if rates else nan,
                "elo": ratings.get(label, nan),
                "nash_conv": _figure(figures, "nash_conv"),
                "exploitability": _figure(figures, "exploitability"),
                "exploitability_method": figures.method if figures else None,
                "faults": own_faults["game_id"].nunique(),
                **_plain_means(tally, tally.overall[label]),
                "nash_conv_ci_low": _figure(figures, "ci_low"),
                "nash_conv_ci_high": _figure(figures, "ci_high"),
                "disqualified": label in record.disqualified,
                "note": note,
            }
        )
    # Rounding keeps means that differ only in the order of their sums tied.
    places = [
        (row["disqualified"], np.nan_to_num(-round(row["mean_return"], 12), nan=np.inf))
        for row in rows
    ]
    table = pd.DataFrame(rows)
    table.insert(0, "rank", [1 + sum(other < place for other in places) for place in places])
    return table.sort_values("rank", kind="stable", ignore_index=True)


def head_to_head(record: Record, tally: Tally, order: list[str]) -> pd.DataFrame:
    rows = []
    for pair in ((label, other) for label in order for other in order):
        if sums := tally.pairs.get(pair):
            wins, draws = tally.wins[pair], tally.draws[pair]
            rows.append(
                {
                    "agent": pair[0],
                    "opponent": pair[1],
                    **_interval(sums.games, sums.mean, tally.pair_spreads[pair].margin),
                    "wins": wins,
                    "draws": draws,
                    "losses": sums.games - wins - draws,
                    "exact_return": sums.exact_total / sums.rows,
                    **_plain_means(tally, sums),
                }
            )
    return pd.DataFrame(rows, columns=HEAD_TO_HEAD_COLUMNS)


def _interval(games: int, mean: float, margin: float) -> dict[str, Any]:
    return {"games": games, "mean_return": mean, "ci_low": mean - margin, "ci_high": mean + margin}


def _plain_means(tally: Tally, sums: Sums) -> dict[str, float]:
    varies = not tally.constant_sum and sums.games
    return {
        "raw_mean_return": sums.mean,
        "fault_free_mean_return": sums.clean_total / sums.clean_rows if sums.clean_rows else nan,
        "welfare": sums.welfare / sums.games if varies else nan,
    }


def _figure(figures: Exploitability | None, name: str) -> float:
    value = getattr(figures, name, None)
    return nan if value is None else value


def _ratings(record: Record, tally: Tally) -> dict[str, float]:
    """Where returns do not add up to a constant, outscoring a partner is no measure of strength."""
    rated = [k for k in record.labels if k not in record.disqualified and tally.opponents[k]]
    if not (tally.constant_sum and rated):
        return {}
    points = [[tally.wins[a, b] + tally.draws[a, b] / 2 for b in rated] for a in rated]
    return dict(zip(rated, elo_ratings(np.array(points)).tolist(), strict=True))


def _first_game_ids(record: Record) -> list[int]:
    sizes = [record.info.deals * len(table.seatings) for table in record.tables]
    return [0, *np.cumsum(sizes).tolist()]


def faults(record: Record) -> pd.DataFrame:
    firsts = _first_game_ids(record)
    rows = [
        (
            table.seatings[fault.seating][fault.seat],
            fault.status,
            fault.cause,
            firsts[number] + fault.deal * len(table.seatings) + fault.seating,
            number,
            fault.deal,
            fault.seat,
        )
        for number, table in enumerate(record.tables)
        for fault in table.faults
    ]
    return pd.DataFrame(rows, columns=FAULT_COLUMNS)


def games(record: Record) -> pd.DataFrame:
    firsts, parts = _first_game_ids(record), []
    for number, table in enumerate(record.tables):
        if not table.deals:
            continue
        played = table.games(range(table.deals))
        status = np.empty(played.returns.shape, object)
        status.fill("ok")
        for fault in table.faults:
            status[fault.seating, fault.seat, fault.deal] = fault.status
        every_seat = np.broadcast_to(played.played[:, None], status.shape)
        deal, seating, seat = np.nonzero(every_seat.transpose(2, 0, 1))
        columns = {
            "game_id": firsts[number] + deal * len(table.seatings) + seating,
            "table_id": number,
            "deal": deal,
            "seat": seat,
            "agent": np.array(table.seatings, object)[seating, seat],
            "return": played.returns[seating, seat, deal],
            "status": status[seating, seat, deal],
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)
