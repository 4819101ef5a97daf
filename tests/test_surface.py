"""The public surface may differ from the last release's only where CHANGELOG.md names the change.

`surface.txt` lists what the last release's docs show. In each line, the names are in backticks,
the owner's first. A release rewrites the file with `python tests/test_surface.py`.
"""

import contextlib
import dataclasses
import inspect
import json
import random
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

import pytest
import typer

import arena
import arena.testing
from arena.cli.app import app
from arena.core.exploitability import Leak
from arena.loading.programs import Program
from arena.studies.options import StudyFile
from arena.support import hooks
from arena.support.registry import DISTRIBUTION, plugins
from arena.tournament.options import LabelledSpec, TournamentFile
from helpers import ROOT, advance, run_arena

SURFACE = ROOT / "tests" / "surface.txt"

# The documented members of each class. Any others are private.
MEMBERS = {
    "Agent": "setup respond_to reset act finish game seat rng independent_games",
    "RemoteAgent": "identity send decide distribution max_calls patience secrets unlabelled",
    "RemoteReply": "text input_tokens output_tokens data",
    "Calls": "__call__ reject",
    "Policy": "setup probabilities act trained_on",
    "RecurrentPolicy": "setup initial_state step",
    "Observation": "seat legal_actions legal features key view time_left",
    "ObservationBatch": "features legal seats __len__ __getitem__ __iter__",
    "Game": "translates translate "
    "name version parameters spec num_players num_actions num_features min_return "
    "max_return constant_sum teams action_space action_space_of baselines env tree "
    "action_name outcome_name describe statistics "
    "describe_rules describe_position describe_actions describe_answer read_answer draw_view "
    "time_rules own_agents adopt_file submission_files counts_places replay_page "
    "action_range second_unit symmetry permutations",
    "TreeGame": "initial_state sample_state value control_variates",
    "CompiledGame": "library compile view token state_type",
    "State": "game current_player legal_actions chance_outcomes apply returns key features view "
    "observe clone draw",
    "Tree": "game num_slots seat_starts starts parents actions terminal_slots payoffs reaches "
    "seats legal features infosets slots batch normalised strategy policy realization_plan "
    "counterfactual_values action_values",
    "Episodes": "__init__ play play_together",
    "Network": "__init__ __call__ probabilities weights move_towards",
    "Optimizer": "__init__ forward descend",
    "Turn": "features legal slots record keep",
    "Steps": "features slots legal actions probabilities episodes seats next rewards returns "
    "turns extras",
    "NetworkPolicy": "__init__",
    "Study": "curves summary cross_play ranking failures plots differences scores aggregates "
    "improvement profiles",
    "KernelSet": "expected_returns best_responses update_regrets",
    "Trainer": "__init__ Config presets game config seed threads device kernels iterations check "
    "default_iterations setup step advance policy state restore save_policy load_policy "
    "reports_steps",
    "Results": "leaderboard by_game head_to_head roles games faults cycles plots",
}


def signature(name, function):
    """The positional parameters on one line, and each keyword on its own."""
    positional = []
    for each in inspect.signature(function).parameters.values():
        default = "" if each.default is each.empty else f"={each.default!r}"
        if each.kind == each.KEYWORD_ONLY:
            yield f"{name}(*, `{each.name}`{default})"
        elif each.name != "self":
            positional.append(each.name + default)
    yield f"{name}({', '.join(positional)})"


def python_names():
    for module in (arena, arena.testing):
        for name in module.__all__:
            value, place = getattr(module, name), f"`{module.__name__}.{name}`"
            if inspect.isfunction(value):
                yield from signature(place, value)
            else:
                yield f"{place} = {value}" if isinstance(value, int) else place
    for name in vars(hooks):
        if name.startswith("arena_"):
            yield from signature(f"hook `{name}`", getattr(hooks, name))
    for number, field in enumerate(dataclasses.fields(arena.Exploitability)):
        yield f"`arena.Exploitability` field {number}: `{field.name}`"
    yield from (f"leak field: `{field.name}`" for field in dataclasses.fields(Leak))
    yield from (f"`arena.testing.CheckError`.`{k}`" for k in vars(arena.testing.CheckError({}, {})))


def members():
    game = arena.load_game("kuhn_poker")
    examples = {
        "Observation": game.tree().batch()[0],
        "ObservationBatch": game.tree().batch(),
        "Game": game,
        "State": game.initial_state(),
        "Tree": game.tree(),
        "Trainer": arena.load_trainer("cfr_plus", game),
    }
    for owner, names in MEMBERS.items():
        cls = getattr(arena, owner)
        for name in names.split():
            place = f"`arena.{owner}`" + (".__init__" if name == "__init__" else f".`{name}`")
            if inspect.isroutine(value := getattr(cls, name, None)) and callable(value):
                yield from signature(place, value)
            elif hasattr(examples.get(owner, cls), name) or name in cls.__annotations__:
                yield place
        required = " ".join(sorted(getattr(cls, "__abstractmethods__", ())))
        yield from [f"`arena.{owner}` requires {required}"] * bool(required)


def commands():
    yield "`arena --version`: " + run_arena("--version").stdout.split()[0]
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield " ".join([f"`arena {name}`", *(each.name.upper() for each in arguments)])
        for each in command.params:
            if each not in arguments:
                value = "" if each.is_flag else " VALUE"
                yield f"`arena {name}` `{each.opts[0]}`{value}{', required' * each.required}"
    listing = json.loads(run_arena("list", "--json").stdout)
    yield from (f"`arena list` --json: `{section}`" for section in listing)
    yield from (f"`arena list` --json: entry `{key}`" for key in listing["games"][0])


def files():
    arena.round_robin("kuhn_poker", {"a": "random", "b": "random"}, deals=1, out="run")
    assert run_arena("report", "run", "--games", "--public", "--feedback").returncode == 0
    for path in Path("run").glob("[!.]*"):
        yield f"a run's `{path.name}`"
        if path.suffix == ".csv":
            for number, column in enumerate(path.read_text().splitlines()[0].split(",")):
                yield f"a run's `{path.name}` column {number:02}: `{column}`"
    arena.study("kuhn_poker", "dcfr", seeds=1, iterations=1, out="study")
    for path in Path("study").glob("[!.]*"):
        yield f"a study's `{path.name}`"
        if path.suffix == ".csv":
            for number, column in enumerate(path.read_text().splitlines()[0].split(",")):
                yield f"a study's `{path.name}` column {number:02}: `{column}`"
    yield from (f"`bot.toml` key: `{key}`" for key in Program.model_fields)
    yield from (f"study file key: `{key}`" for key in StudyFile.model_fields)
    yield from (f"tournament file key: `{key}`" for key in TournamentFile.model_fields)
    yield from (f"tournament file agent key: `{key}`" for key in LabelledSpec.model_fields)


def built_ins():
    for kind in ("game", "agent", "trainer", "kernel set"):
        for entry in plugins().all(kind):
            if entry.distribution == DISTRIBUTION:
                yield f"{kind} `{entry.name}`"
                yield from details(f"{kind} `{entry.name}`", entry)


def details(name, entry):
    """A built-in's arguments. Only a game's defaults are listed, as the others may be tuned."""
    factory = entry.load()
    if entry.kind == "trainer":
        yield from (f"{name} setting: `{key}`" for key in factory.Config.model_fields)
        presets = factory.presets.glob("*.toml") if factory.presets else ()
        yield from (f"{name} preset: `{path.stem}`" for path in presets)
    elif entry.kind == "agent":
        yield from (f"{name} argument: `{key}`" for key in inspect.signature(factory).parameters)
    elif entry.kind == "game":
        game = arena.load_game(entry.name)
        yield from (f"{name} argument: `{key}`={value}" for key, value in game.parameters.items())
        yield f"{name} has {game.num_actions} actions and {game.num_features} features"
        state = game.initial_state()
        while state.current_player() == arena.CHANCE:
            advance(state, random.Random(0))
        for number, field in enumerate(state.view(0)._fields):
            yield f"{name} view {number}: `{field}`"


def surface():
    return {*python_names(), *members(), *commands(), *files(), *built_ins()}


def names_in(text):
    """The words in backticks. `--rank-by` is `rank_by`, and the prefix `arena` may be left out."""
    code = " ".join(re.findall(r"`([^`]+)`", text))
    return {word.replace("-", "_") for word in re.findall(r"\w[\w-]*", code)} - {"arena"}


def owner_of(line):
    """The line as far as the end of its first name."""
    return re.match(r"[^`]*`[^`]+`", line)[0]


def unnamed_changes(before, after, changelog):
    """The changed lines whose names no one item under "Unreleased" has.

    Where an owner came or went as a whole, its name stands for all its lines.
    """
    unreleased = re.search(r"^## Unreleased\n(.*?)(?=^## |\Z)", changelog, re.M | re.S)[1]
    items = [names_in(item) for item in re.split(r"\n(?=\S)", unreleased)]
    lasting = set(map(owner_of, before)) & set(map(owner_of, after))
    unnamed = []
    for line in sorted(before ^ after):
        needed = names_in(line if owner_of(line) in lasting else owner_of(line))
        if not any(needed <= item for item in items):
            unnamed.append(f"{'-' if line in before else '+'} {line}")
    return unnamed


def test_the_changelog_names_every_change_since_the_last_release():
    release, *before = SURFACE.read_text().splitlines()
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert re.findall(r"^## (.*)", changelog, re.M)[:2] == ["Unreleased", release]
    unnamed = unnamed_changes(set(before), surface(), changelog)
    assert not unnamed, 'name these under "Unreleased" in CHANGELOG.md:\n' + "\n".join(unnamed)


RUN, SEED, RANK_BY = "`arena run` AGENTS", "`arena run` `--seed` VALUE", "`arena run` `--rank-by`"


@pytest.mark.parametrize(
    ("after", "item", "unnamed"),
    [
        ({RUN, SEED}, "", []),
        ({RUN}, "", [f"- {SEED}"]),
        ({RUN}, "- `arena run` has lost\n  `--seed`.", []),
        ({RUN}, "- `arena run` has lost its seed.", [f"- {SEED}"]),
        ({RUN}, "- `arena run` is quicker.\n- `arena train --seed` is gone.", [f"- {SEED}"]),
        ({RUN, SEED + ", required"}, "", [f"- {SEED}", f"+ {SEED}, required"]),
        ({RUN, SEED, RANK_BY}, "", [f"+ {RANK_BY}"]),
        ({RUN, SEED, RANK_BY}, "- `arena run` takes `rank_by`.", []),
        ({RUN, SEED, "`arena go`", "`arena go` `--far`"}, "- `arena go` is new.", []),
        (set(), "- `arena run` is gone.", []),
    ],
)
def test_a_change_is_named_by_one_unreleased_item(after, item, unnamed):
    changelog = f"## Unreleased\n\n{item}\n\n## 0.1.0\n\n- `arena run --seed --rank-by`\n"
    assert unnamed_changes({RUN, SEED}, after, changelog) == unnamed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        SURFACE.write_text("\n".join([version(DISTRIBUTION), *sorted(surface())]) + "\n")
