"""A study's tables, from its runs' metrics and its cross-play."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from arena.loading.checkpoints import Checkpoint
from arena.stats.over_seeds import critical_difference, mean_ranks, student_interval
from arena.studies.plan import Run
from arena.studies.run_folders import RunFolders
from arena.training.metrics import is_score, read_metrics

CELL, RUN = ["game", "trainer"], ["game", "trainer", "seed"]
CURVE_COLUMNS = [*RUN, "iteration", "steps", "seconds", "exploitability", "nash_conv"]
EXACT = ("exploitability", "nash_conv")  # less is better; for the other measures, more is
FIGURES = (*EXACT, "cross_play_return", "baseline_return")
SAME_POLICY = "every seed gave the same policy"


def read_curves(runs: list[Run], folders: RunFolders) -> pd.DataFrame:
    """The evaluations of these runs. `seconds` are those of training alone."""
    parts = []
    for run in runs:
        metrics = read_metrics(folders[run])
        scores = metrics[[name for name in metrics.columns if is_score(name)]].dropna(how="all")
        counts = metrics.reindex(scores.index, columns=["steps", "training_seconds"])
        part = counts.rename(columns={"training_seconds": "seconds"}).join(scores)
        parts.append(part.reset_index().assign(**run.key))
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    others = [name for name in table.columns if name not in CURVE_COLUMNS]
    return table.reindex(columns=CURVE_COLUMNS + others).astype({"steps": "Int64"})


def policy_hashes(runs: list[Run], folders: RunFolders) -> pd.DataFrame:
    rows = [
        run.key | {"hash": Checkpoint.read(folders[run]).manifest.policy.sha256} for run in runs
    ]
    return pd.DataFrame(rows, columns=[*RUN, "hash"])


def interval_columns(figure: str) -> list[str]:
    prefix = "" if figure == "exploitability" else f"{figure}_"
    return [figure, f"{prefix}ci_low", f"{prefix}ci_high"]


@dataclass
class Tables:
    """Its DataFrames are shared, so they must not be edited."""

    games: list[str]
    trainers: list[str]
    seeds: list[int]
    budget_in_steps: int | None
    curves: pd.DataFrame
    matches: pd.DataFrame  # cross-play, with a row for each seed
    hashes: pd.DataFrame
    failures: pd.DataFrame

    def curve_score(self, game: str) -> str:
        """The exact figure, or else the return against the game's last baseline."""
        found = self.curves[self.curves["game"] == game].dropna(how="all", axis="columns")
        returns = [name for name in found.columns if name.startswith("return_vs_")]
        baselines = [name for name in returns if name != "return_vs_self"]
        return next(iter([name for name in EXACT if name in found] + baselines[::-1] + returns), "")

    def measure(self, game: str) -> str:
        """The column of the summary by which this game's methods are ranked."""
        if (score := self.curve_score(game)) in EXACT:
            return score
        return "cross_play_return" if (self.matches["game"] == game).any() else "baseline_return"

    @cached_property
    def finals(self) -> pd.DataFrame:
        """A row for each finished run."""
        last = self.curves.drop_duplicates(RUN, keep="last").set_index(RUN)
        against = [k for k in last.columns if k.startswith("return_vs_") and k != "return_vs_self"]
        from_curve = last.reindex(columns=against or ["return_vs_self"]).mean(axis="columns")
        baselines = _mean_over_opponents(self.matches[self.matches["is_baseline"].astype(bool)])
        played = last.index.get_level_values("game").isin(self.matches["game"])
        return last[["iteration", "steps", *EXACT]].assign(
            cross_play_return=_mean_over_opponents(self.matches).reindex(last.index),
            baseline_return=baselines.reindex(last.index).where(played, from_curve),
        )

    @cached_property
    def summary(self) -> pd.DataFrame:
        finals = dict(list(self.finals.groupby(CELL)))
        distinct = self.hashes.groupby(CELL)["hash"].nunique()
        rows = []
        for game in self.games:
            measure = self.measure(game)
            for trainer in self.trainers:
                own = finals.get((game, trainer), self.finals[:0])
                row: dict[str, Any] = {"game": game, "trainer": trainer, "seeds": len(own)}
                for figure in FIGURES:
                    interval = student_interval(own[figure], 0 if figure in EXACT else -np.inf)
                    row.update(zip(interval_columns(figure), interval, strict=True))
                repeats = len(own) > 1 and distinct[game, trainer] == 1
                row |= {"steps": own["steps"].astype(float).mean(), "measure": measure}
                row |= {
                    "failed": len(self.seeds) - len(own),
                    "note": SAME_POLICY if repeats else "",
                }
                rows.append(row)
        return pd.DataFrame(rows)

    @cached_property
    def cross_play(self) -> pd.DataFrame:
        names = ["game", "trainer", "opponent"]
        rows = [
            (*key, len(own), *student_interval(own["mean_return"]))
            for key, own in self.matches.groupby(names)
        ]
        table = pd.DataFrame(rows, columns=[*names, "seeds", "mean_return", "ci_low", "ci_high"])
        places = {name: k for k, name in enumerate(self.trainers)}
        order = {"game": {name: k for k, name in enumerate(self.games)}}
        return table.sort_values(
            names,
            key=lambda column: column.map(order.get(str(column.name), places)),
            ignore_index=True,
        )

    @cached_property
    def ranking(self) -> pd.DataFrame:
        losses = pd.DataFrame(index=pd.Index(self.trainers, name="trainer"))
        for game, rows in self.summary.groupby("game", sort=False):
            measure = self.measure(str(game))
            if rows[measure].notna().any():
                losses[game] = rows.set_index("trainer")[measure] * (1 if measure in EXACT else -1)
        means, games = mean_ranks(losses).sort_values(kind="stable"), len(losses.columns)
        table = means.rename("mean_rank").reset_index()
        table.insert(0, "rank", table["mean_rank"].rank(method="min").astype("Int64"))
        gap = critical_difference(len(self.trainers), games) if games else np.nan
        return table.assign(games=games, critical_difference=gap)


def _mean_over_opponents(matches: pd.DataFrame) -> pd.Series:
    """For each run. An opponent whose run failed counts at its mean over the other seeds."""
    means: dict[Any, float] = {}
    for (game, trainer), own in matches.groupby(CELL):
        wide = own.pivot(index="seed", columns="opponent", values="mean_return")
        for seed, mean in wide.fillna(wide.mean()).mean(axis="columns").items():
            means[game, trainer, seed] = mean
    return pd.Series(means.values(), pd.MultiIndex.from_tuples(means, names=RUN), float)
