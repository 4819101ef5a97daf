"""The leaderboard in short, as cells and sentences that the terminal and the exports share."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from arena.core.exploitability import headline, outside_text
from arena.stats.analysis import Analysis
from arena.stats.record import CountedTable
from arena.stats.repeats import has_openings_file
from arena.support.seeds import BLOCK
from arena.support.text import printable, shortened

MAX_REMARKS, MAX_NAMED = 3, 5
LOPSIDED = 1.2  # an interval that reaches this much further on one side shows both sides
MARKS = {"sampled": "~", "lower_bound": "≥"}
RANKED_BY = {
    "return": "what they win in an average game",
    "elo": "Elo, which counts who finishes ahead and not by how much",
    "nash": "their Nash average, the return against the hardest mixture of entrants",
    "exploitability": "how little the best counter-strategy gains against them",
}


def cells(values: pd.Series, form: str) -> list[str]:
    return ["" if pd.isna(value) else form.format(value) for value in values]


def margin_text(mean: float, low: float, high: float, form: str) -> str:
    below, above = mean - low, high - mean
    if max(below, above) > LOPSIDED * min(below, above):
        return f"+{above:{form}}/-{below:{form}}"
    return "" if pd.isna(low) else f"±{(high - low) / 2:{form}}"


def places(board: pd.DataFrame) -> int:
    """Decimal places for returns: fewer where they are large."""
    largest = board.loc[~board["disqualified"], "mean_return"].abs().max()
    return 1 if largest >= 30 else 3


def mixture(actions: Sequence[str], chances: Sequence[float]) -> str:
    played = zip(actions, chances, strict=True)
    return ", ".join(f"{action} {chance:.0%}" for action, chance in played if chance >= 0.005)


def gain_column(board: pd.DataFrame) -> tuple[str, float]:
    return headline(halved=bool(board["exploitability"].notna().any()))


def shown_gains(board: pd.DataFrame) -> pd.Series:
    """A lower bound is shown as the low end of its interval."""
    bound = board["exploitability_method"] == "lower_bound"
    return board["nash_conv"].mask(bound, board["nash_conv_ci_low"]) * gain_column(board)[1]


def gain_cells(board: pd.DataFrame) -> list[str]:
    figures = cells(shown_gains(board), "{:.4f}" if places(board) > 1 else "{:.1f}")
    marks = (MARKS.get(method, "") for method in board["exploitability_method"])
    return [mark + figure for mark, figure in zip(marks, figures, strict=True)]


def gain_margins(board: pd.DataFrame) -> list[str]:
    """Those of the sampled figures."""
    form, share = ".4f" if places(board) > 1 else ".1f", gain_column(board)[1]
    ends = board[["nash_conv", "nash_conv_ci_low", "nash_conv_ci_high"]].to_numpy(float) * share
    return [
        margin_text(mean, low, high, f"z{form}") * (method == "sampled")
        for (mean, low, high), method in zip(ends, board["exploitability_method"], strict=True)
    ]


def owners(analysis: Analysis, column: str) -> dict[str, str]:
    """By label, the "id" or the "name" that the roster has. A pair's are joined."""
    found: dict[str, list[str]] = {}
    for person in analysis.attachments.get("roster", []):
        found.setdefault(person["label"], []).append(person[column])
    return {label: " & ".join(filter(None, each)) for label, each in found.items()}


def rank_cells(board: pd.DataFrame) -> list[str]:
    """A rank that is tied with a neighbour's has an equals sign."""
    tied = board["tied_with_next"] | board["tied_with_next"].shift(fill_value=False)
    return [k + "=" * tie for k, tie in zip(cells(board["rank"], "{:.0f}"), tied, strict=True)]


def in_unit(mean: float, low: float, high: float, factor: float) -> str:
    """A return and its margin in a second unit, to whole numbers unless the margin is small."""
    if pd.isna(mean):
        return ""
    mean, low, high = mean * factor, low * factor, high * factor
    form = "z.2f" if high - low < 2 else "z.0f"
    return f"{mean:+{form}} {margin_text(mean, low, high, form) * (low < high)}".strip()


def unit_cells(board: pd.DataFrame, unit: tuple[str, float] | None) -> dict[str, list[str]]:
    """The returns in the game's second unit, under its name, if it has one."""
    ends = board[["mean_return", "ci_low", "ci_high"]].to_numpy(float).tolist()
    return (
        {unit[0]: [in_unit(mean, low, high, unit[1]) for mean, low, high in ends]} if unit else {}
    )


def short_columns(analysis: Analysis, board: pd.DataFrame) -> dict[str, list[str]]:
    """Those that are not empty, of the analysis's standings or its leaderboard."""
    ends = board[["mean_return", "ci_low", "ci_high"]].to_numpy(float).tolist()
    form = f"z.{places(board)}f"
    margins = [margin_text(mean, low, high, form).removeprefix("±") for mean, low, high in ends]
    columns = {
        "rank": rank_cells(board),
        "agent": [printable(label) for label in board["agent"]],
        **({"team": cells(board["team"], "{:.0f}")} if "team" in board else {}),
        "return": cells(board["mean_return"], f"{{:+{form}}}"),
        "±95%": [
            "exact" if method == "exact" else margin
            for method, margin in zip(board["method"], margins, strict=True)
        ],
        **unit_cells(board, analysis.record.info.second_unit),
        **{name: cells(column, f"{{:+{form}}}") for name, column in other_play(board).items()},
        "win rate": cells(board["win_rate"], "{:.1%}"),
        "Elo": cells(board["elo"], "{:.0f}"),
        **(_nash_columns(board, form) if analysis.measure == "nash" else {}),
        "welfare": cells(board["welfare"], "" if "self_play_return" in board else "{:+.3f}"),
        gain_column(board)[0]: gain_cells(board),
        "faults": cells(board["faults"].where(board["faults"] > 0), "{:.0f}"),
    }
    return {heading: column for heading, column in columns.items() if any(column)}


def other_play(board: pd.DataFrame) -> dict[str, pd.Series]:
    """Of a co-operative game's two figures, the one that is not the mean return, by its heading."""
    columns = {"self-play": "self_play_return", "cross-play": "cross_play_return"}
    found = {name: board[column] for name, column in columns.items() if column in board}
    ranked = board["mean_return"].astype(float).round(9)
    is_ranked = {name: column.round(9).equals(ranked) for name, column in found.items()}
    shown = "self-play" if is_ranked.get("cross-play") else "cross-play"
    return {shown: found[shown]} if found and found[shown].notna().any() else {}


def sides(analysis: Analysis) -> str:
    """Who plays with whom, where a side is not just a seat."""
    sides = analysis.record.info.sides
    if sides.is_cooperative:
        partners = "the other entrants" if sides.is_mixed else "copies of itself"
        return f"A co-operative game: an entrant's return is what it scores with {partners}."
    teams = " against ".join(map(seats_text, sides.teams))
    filled = "Partners are other entrants" if sides.is_mixed else "An entrant fills a whole side"
    sentences = [
        f"{filled}: {teams}." * sides.has_teams,
        "Those with a team are ranked among that team's entrants only." * bool(sides.fixed),
    ]
    return " ".join(filter(None, sentences))


def seats_text(team: Sequence[int]) -> str:
    return f"seat{'s' * (len(team) > 1)} {_listed(list(map(str, team)))}"


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _nash_columns(board: pd.DataFrame, form: str) -> dict[str, list[str]]:
    averages, lows, highs = (
        cells(board[name], f"{{:{form}}}")
        for name in ("nash_average", "nash_ci_low", "nash_ci_high")
    )
    spans = [f"{low} to {high}" * (low != high) for low, high in zip(lows, highs, strict=True)]
    return {"Nash average": averages, "its interval": spans}


def ties(board: pd.DataFrame) -> list[str]:
    sentences = []
    for row, below in zip(board.to_dict("records"), board["agent"][1:], strict=False):
        if row["tied_with_next"]:
            more = row["deals_to_separate"]
            remedy = f"; about {float(f'{more:.2g}'):,.0f} more deals would separate them"
            sentences.append(f"{row['agent']} and {below} are tied{remedy if more > 0 else ''}.")
    return sentences


def cycles(analysis: Analysis) -> list[str]:
    return [
        f"{first} beats {', which beats '.join([*rest, first])}."
        for first, *rest in analysis.figures.cycles()
    ]


def repeats(analysis: Analysis) -> list[str]:
    """Where the games are less evidence than their number suggests."""
    record = analysis.record
    tables = [t for t in record.tables if t.period and record.disqualified.isdisjoint(t.members)]
    sentences = [_repeat(table, has_openings_file(record.info)) for table in tables]
    told = {label for table in tables for label in table.members}
    labels = [label for label in analysis.figures.replaying() if label not in told]
    if labels:
        sentences.append(
            f"The results of {', '.join(labels)} recur in every block of {BLOCK} deals, so their "
            "intervals are wider. An agent may be replaying its random draws: seed its generator "
            "from self.rng."
        )
    return sentences


def _repeat(table: CountedTable, from_file: bool) -> str:
    who, games = _listed(table.members), len(table.seatings)
    if table.period == 1:
        same = f"{games} games" if games > 1 else "game"
        what = f"played the same {same} in all {table.deals:,} deals"
    else:
        what = f"repeated their first {table.period:,} deals, move for move"
    if from_file:
        remedy = "Give --openings a file with more lines, or a number of random moves."
    elif table.period == 1:
        remedy = "Use --openings to vary the games."
    else:
        remedy = "If one draws at random, seed its generator from self.rng; if not, use --openings."
    return f"{who} {what}. Repeats count once. {remedy}"


def _overview(analysis: Analysis) -> str:
    info, tables = analysis.record.info, analysis.record.tables
    games = sum(table.game_count for table in tables)
    count = len(analysis.standings)
    played = f"{count:,} entrant{'s' * (count > 1)} played {games:,} games"
    if info.schedule == "ladder":
        rounds = max(table.round for table in tables)
        return f"{played} in {rounds:,} round{'s' * (rounds > 1)} of a ladder."
    deals = f"{'up to ' * info.until_decided}{info.deals:,} deal{'s' * (info.deals > 1)}"
    stopped = " A table stopped once its result was clear, and the intervals allow for that."
    return (
        f"{played}{' in a knockout' * (info.schedule == 'knockout')}: {deals} at each table, each "
        f"in every seating.{stopped * info.until_decided}"
    )


def _ranked_by(analysis: Analysis) -> str:
    if analysis.record.info.schedule == "knockout":
        return "the round that they reached"
    if analysis.record.info.sides.is_cooperative:
        return "what they score in an average game"
    lacking = f", since none has a figure for {analysis.asked_measure}"
    return RANKED_BY[analysis.measure] + lacking * (analysis.measure != analysis.asked_measure)


def page_values(analysis: Analysis) -> dict[str, Any]:
    """The template variables that the report, the public page and the feedback all use."""
    gain_name, gain_share = gain_column(analysis.standings)
    return {
        "overview": _overview(analysis),
        "ranked_by": _ranked_by(analysis),
        "sides": sides(analysis),
        "is_cooperative": analysis.record.info.sides.is_cooperative,
        "form": f"z.{places(analysis.standings)}f",
        "gain_name": gain_name,
        "gain_share": gain_share,
    }


def upset(analysis: Analysis, names: Mapping[str, str] | None = None) -> str:
    """Whom the leader surely loses to, if anyone. `names` stand in for labels."""
    leader, others = analysis.standings["agent"][0], analysis.beating_the_leader()
    if names:
        ranks = analysis.standings["rank"]
        if (ranks == ranks[0]).sum() > 1:  # the first of equals is first by its label
            return ""
        leader, others = names[leader], sorted(names[label] for label in others)
    if len(others) > MAX_NAMED:
        others[MAX_NAMED:] = [f"{len(others) - MAX_NAMED} more"]
    title = "The best of the field" if analysis.standings["rank"].hasnans else "The leader"
    return f"{title}, {leader}, surely loses to {_listed(others)}." if others else ""


def gauntlet(analysis: Analysis, names: Mapping[str, str] | None = None) -> str:
    """What a gauntlet's returns are against. `names` stand in for labels."""
    if (label := analysis.challenger) is None:
        return ""
    name = names[label] if names else label
    return (
        f"A gauntlet: {name}'s return is against the whole field, and the others' are from their "
        f"games with {name} alone."
    )


def usage(board: pd.DataFrame) -> list[str]:
    """A sentence for each remote entrant, and one for all the invalid moves."""
    rows = board.dropna(subset="calls").to_dict("records") if "calls" in board else []
    return [
        f"{row['agent']} made {row['calls']:,} calls, of {row['input_tokens']:,} tokens in and "
        f"{row['output_tokens']:,} out, in {row['call_seconds']:,.1f} s of waiting"
        + _illegal_answers(row)
        + (f" For its exploitability, {outside_text(mass)}." if mass > 0 else "")
        for row in rows
        for mass in [row["outside_mass"] if pd.notna(row.get("nash_conv")) else 0]
    ] + _invalid_games(board)


def _illegal_answers(row: Mapping[Any, Any]) -> str:
    """A count of 0 would mislead where the game, and not the entrant, finds answers invalid."""
    if "invalid_games" in row and not row["illegal_answers"]:
        return "."
    return f"; {row['illegal_answers']:,} answers were illegal."


def _invalid_games(board: pd.DataFrame) -> list[str]:
    rows = board[board["invalid_games"] > 0].to_dict("records") if "invalid_games" in board else []
    counts = [f"{row['agent']} {row['invalid_games']:,} of {row['games']:,}" for row in rows]
    shown = shortened(", ".join(counts), 500)
    return [f"Games with a penalty for invalid moves: {shown}."] if counts else []


def remarks(analysis: Analysis) -> list[str]:
    """What a reader of the short columns must be told."""
    board, lines = analysis.standings, []
    if analysis.record.info.schedule == "knockout":
        lines.append("Ranked by the round reached. Returns are against different opponents.")
    elif analysis.measure != analysis.asked_measure:
        lines.append(
            f"Ranked by return, since no entrant has a figure for {analysis.asked_measure}."
        )
    elif analysis.measure != "return":
        lines.append(f"Ranked by {analysis.measure}.")
    if "model" in set(board["method"]):
        lines.append("A ladder: returns against the whole field, estimated from random opponents.")
    lines += filter(None, [sides(analysis), gauntlet(analysis), upset(analysis), *usage(board)])
    sampled = board[board["exploitability_method"] == "sampled"]
    if len(sampled):
        widths = sampled["nash_conv_ci_high"] - sampled["nash_conv_ci_low"]
        margin = widths.max() * gain_column(board)[1] / 2
        lines.append("~ sampled by asking the agent" + f", to about ±{margin:.3f}" * bool(margin))
    if "lower_bound" in set(board["exploitability_method"]):
        lines.append("≥ a lower bound: what one response surely gained")
    kinds = {"": repeats(analysis), "= ": ties(board), "A cycle: ": cycles(analysis)}
    for mark, sentences in kinds.items():
        lines += [mark + sentence for sentence in sentences[:MAX_REMARKS]]
        if len(sentences) > MAX_REMARKS:
            lines[-1] += f" The report has {len(sentences) - MAX_REMARKS} more."
    return [printable(line) for line in lines]


def faults_and_notes(analysis: Analysis, board: pd.DataFrame) -> list[str]:
    """A sentence for each entrant that forfeited, and for each note."""
    first_faults, lines = analysis.faults.drop_duplicates("agent").set_index("agent")["cause"], []
    for label, count, note in zip(board["agent"], board["faults"], board["note"], strict=True):
        is_out = bool(count) and str(note).startswith("disqualified")
        if count:
            cause = note if is_out else first_faults[label]
            lines.append(f"{label} forfeited {count:,} of its games; {cause}")
        if isinstance(note, str) and not is_out:
            lines.append(f"{label} has {note}")
    return list(map(printable, lines))


def plotted(analysis: Analysis) -> pd.DataFrame:
    """The entrants that have both a return and a NashConv, where there is anyone to beat."""
    board = analysis.standings
    shown = ~board["disqualified"] & (not analysis.record.info.sides.is_cooperative)
    return board[shown].dropna(subset=["nash_conv", "mean_return"])


def curves_by_score(analysis: Analysis) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for label, curve in analysis.attachments.get("curves", {}).items():
        found.setdefault(curve["name"], {})[label] = curve
    return found
