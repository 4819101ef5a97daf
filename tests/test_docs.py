import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from arena.cli.app import app
from helpers import ROOT, needs, run_arena, write

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples(page, language="python"):
    blocks = re.findall(r"```(\w*)\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    return [text for kind, text in blocks if kind == language]


def commands(page):
    text = "".join(examples(page, "")).replace("\n            ", " ")
    return [shlex.split(line) for line in re.findall(r"^(?:\.venv/bin/)?arena (\S.*)", text, re.M)]


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.name)
def test_a_pages_examples_run(page, capsys):
    names = {"__name__": "__main__", "__file__": "example.py"}
    exec(compile("\n".join(examples(page)), page, "exec"), names)
    assert bool(capsys.readouterr().out) == ("print(" in "".join(examples(page)))


def test_links_lead_somewhere():
    link = re.compile(r"\]\(([^)#:]+)[)#]")
    links = [(page, target) for page in PAGES for target in link.findall(page.read_text("utf-8"))]
    assert links
    for page, target in links:
        assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_every_command_in_the_manual_has_its_flags():
    known = typer.main.get_command(app).commands
    shown = [command for page in PAGES for command in commands(page)]
    assert shown
    for name, *words in shown:
        flags = {flag for each in known[name].params for flag in each.opts}
        assert set(re.findall(r"--[\w-]+", " ".join(words))) <= flags


@pytest.mark.slow
@pytest.mark.parametrize(
    ("page", "file", "module"),
    [
        ("README.md", "bully.py", None),
        pytest.param("docs/class-competition.md", "bots/ada.py", None, marks=needs("bwrap")),
        ("docs/plugins.md", None, "arena_mybot"),
        ("docs/research.md", None, None),
        ("docs/holdem.md", "odds.py", None),
        ("docs/tutorial-game.md", "guess.py", None),
        ("docs/tutorial-trainer.md", "fictitious.py", "fictitious"),
        ("docs/tutorial-neural.md", "gradient.py", None),
        ("docs/tutorial-psro.md", "psro.py", None),
    ],
)
def test_a_pages_commands_run_on_its_first_example(page, file, module):
    """In place of pip, a `module` is named as a plugin by a folder of metadata on the path."""
    page, path = ROOT / page, f"{Path('site').resolve()}:{Path.cwd()}:{Path('mybot').resolve()}"
    if file:
        write(Path(file), examples(page)[0])
    for text in examples(page, "toml"):
        write(Path("class.toml"), re.sub(r"games = [\d_]+", "games = 2000", text))
    if Path("bots").exists():
        write(Path("roster.csv"), "id,name\n1,Ada\n")
        Path(file).rename("bots/ada_1_8801_bot.py")
        shutil.make_archive("submissions", "zip", "bots")
    for command in commands(page):
        if module and command[0] != "new":
            write(Path("site/x-0.dist-info/METADATA"), "Name: x\nVersion: 0\n")
            write(Path("site/x-0.dist-info/entry_points.txt"), f"[arena]\nx = {module}\n")
        done = run_arena(*command, PYTHONPATH=path)
        assert (done.returncode, "forfeit" in done.stderr) == (0, False), done.stderr
    assert list(Path("runs").glob("*/leaderboard.csv"))
