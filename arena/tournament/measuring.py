"""Give each entrant of a run its exploitability, unless the store has it already."""

from collections.abc import Mapping

from arena.core.arrays import FloatArray
from arena.core.exploitability import Measurement
from arena.core.games import Game, backend_or_none
from arena.core.progress import progress_bar
from arena.evaluation.measure import Budget, measure_exactly
from arena.stats.record import Record
from arena.store.sqlite import Store
from arena.tournament.tasks import Measure
from arena.tournament.workers import Workers


def measure_entrants(
    game: Game,
    strategies: Mapping[str, FloatArray],
    flaws: Mapping[str, str],
    budget: Budget,
    store: Store,
    workers: Workers,
    play_seconds: float,
) -> None:
    """`flaws` says why some policies gave no strategy."""
    backend, amount = backend_or_none(game), budget.amount_for(game)
    known, unknown = store.measurements(), {}
    disqualified = Record(store).disqualified if amount else set()
    for entrant in store.entrants():
        label, stored = entrant.label, known.get(entrant.label, Measurement())
        if backend and label in strategies:
            if stored.figures is None:
                store.add_measurement(entrant, measure_exactly(backend, strategies[label], budget))
        elif label in flaws:
            store.add_measurement(entrant, Measurement(failure=flaws[label]))
        elif amount and stored.budget != amount and label not in disqualified:
            unknown[label] = entrant
    with progress_bar("Measuring exploitability", len(unknown)) as show:
        tasks = (Measure(label, budget) for label in unknown)
        for done, (task, found) in enumerate(workers.run(tasks), 1):
            store.add_measurement(unknown[task.label], found)
            show(done, "")
