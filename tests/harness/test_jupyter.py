"""The package as it is used from a notebook's cells."""

import importlib.util
import re
from pathlib import Path

import nbclient
import pytest
from nbformat import v4

import arena
from helpers import NthAgent, csv_bytes, play, write


@pytest.mark.slow
def test_cells_show_their_results_and_nothing_else():
    assert importlib.util.find_spec("ipywidgets") is None
    cells = [
        "import arena\n"
        "agents = {'last': lambda obs: obs.legal_actions[-1], 'cfr': 'cfr_plus', 'any': 'random'}\n"
        "results = arena.round_robin('kuhn_poker', agents, deals=20, workers=1)",
        "results",
        "results.plots()",
        "study = arena.study('kuhn_poker', 'dcfr', seeds=1, iterations=2, workers=1)",
        "study.plots()",
        "print(len(results.plots()), len(study.plots()))",
    ]
    book = v4.new_notebook(cells=list(map(v4.new_code_cell, cells)))
    nbclient.NotebookClient(book, extra_arguments=["--HistoryManager.enabled=False"]).execute()
    played, table, plots, studied, curves, counts = (cell.outputs for cell in book.cells)
    for output in (*played, *studied):  # a slow machine has lines of progress
        assert re.fullmatch(r"(.*\d+% after .*\n)+", output.text)
    assert ["<table" in output.data["text/html"] for output in table] == [True]
    assert all("image/png" in output.data for output in (*plots, *curves))
    assert counts[0].text.split() == [str(len(plots)), str(len(curves))]


def test_a_function_of_the_observation_plays_as_its_class_does():
    write(Path("mine.py"), "def nth(obs, n=0):\n    return obs.legal_actions[n]")
    forms = {"class": NthAgent(-1), "lambda": lambda obs: obs.legal_actions[-1]}
    forms |= {"factory": lambda: NthAgent(-1), "file": "mine.py:nth(n=-1)"}
    forms |= {"whole file": write(Path("last.py"), "def act(obs): return obs.legal_actions[-1]")}
    for name, form in forms.items():
        play("leduc_poker", {"mine": form, "random": "random"}, deals=20, out=name)
        assert csv_bytes(name) == csv_bytes("class")
    with pytest.raises(arena.ArenaError, match=r'no argument "m"'):
        play("leduc_poker", ["mine.py:nth(m=1)", "random"])


def test_a_function_in_a_file_does_not_replay_its_draws():
    code = "import random\nrng = random.Random(1)\ndef act(obs): return rng.randrange(3)"
    agents = {"mine": f"{write(Path('mine.py'), code)}:act", "rock": NthAgent(0)}
    games = play("rock_paper_scissors", agents, deals=200).games()
    paid = games.query("agent == 'mine' and seat == 0").sort_values("deal")["return"].tolist()
    assert paid[:100] != paid[100:]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ('seeds = "3"', 'seeds = "3" is text. Leave out the quotes: seeds = 3'),
        ('seeds = "[1, 2]"', "Leave out the quotes: seeds = [1, 2]"),
        ('snapshots = "true"', "Leave out the quotes: snapshots = true"),
        ('seeds = "three"', "give a number of seeds"),
        ('seeds = "0"', "give a number of seeds"),
    ],
)
def test_quotes_around_a_value_are_named_if_they_are_the_mistake(line, advice):
    file = write(Path("study.toml"), f'games = "kuhn_poker"\ntrainers = "dcfr"\n{line}')
    with pytest.raises(arena.ArenaError, match=re.escape(advice)):
        arena.study(file)


def test_quotes_are_named_in_a_call_too():
    with pytest.raises(arena.ArenaError, match="Leave out the quotes: deals = 10"):
        play("kuhn_poker", ["random", "cfr_plus"], deals="10")


def test_results_say_why_an_entrant_forfeited():
    results = play("kuhn_poker", {"bad": lambda obs: obs.view.suit, "random": "random"})
    for shown in (repr(results), results._repr_html_()):
        assert re.search("bad forfeited 4 of its games; .*AttributeError", shown)
