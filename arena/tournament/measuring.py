"""Give each entrant of a run its exploitability, unless the store has it already."""

from collections.abc import Mapping, Sequence

from arena.arrays import FloatArray
from arena.evaluation.figures import Measurement
from arena.evaluation.measure import Budget, measure_exactly
from arena.games import Game, tree_or_none
from arena.progress import progress_bar
from arena.tables.record import Record
from arena.tournament.store import Entrant, Store
from arena.tournament.tasks import Measure
from arena.tournament.workers import Workers


def measure_entrants(
    game: Game,
    entrants: Sequence[Entrant],
    strategies: Mapping[str, FloatArray],
    flaws: Mapping[str, str],
    budget: Budget,
    store: Store,
    workers: Workers,
) -> None:
    """`flaws` says why some policies gave no strategy."""
    tree, amount = tree_or_none(game), budget.amount_for(game)
    known, unknown = store.measurements(), {}
    disqualified = Record(store).disqualified if amount else set()
    for entrant in entrants:
        label, stored = entrant.label, known.get(entrant.label, Measurement())
        if tree and label in strategies:
            if stored.figures is None:
                store.add_measurement(entrant, measure_exactly(tree, strategies[label], budget))
        elif label in flaws:
            store.add_measurement(entrant, Measurement(failure=flaws[label]))
        elif amount and stored.budget != amount and label not in disqualified:
            unknown[label] = entrant
    with progress_bar("Measuring exploitability", len(unknown)) as show:
        tasks = (Measure(label, budget) for label in unknown)
        for done, (task, found) in enumerate(workers.run(tasks), 1):
            store.add_measurement(unknown[task.label], found)
            show(done, "")
