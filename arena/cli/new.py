"""`arena new`."""

import re
import shutil
from pathlib import Path
from typing import Annotated

import typer

from arena.support.headers import get_include
from arena_kernels.errors import ArenaError

# Each language's source file, and its bot.toml.
PROGRAMS = {
    "cpp": ("bot.cpp", 'build = "g++ -std=c++17 -O2 -o bot bot.cpp"\nrun = "./bot"\n'),
    "java": (
        "Bot.java",
        'build = "javac -cp . Bot.java"\n'
        'run = "java -XX:+UseSerialGC -XX:-UsePerfData -Xmx1g -cp . Bot"\n',
    ),
    "rust": ("bot.rs", 'build = "rustc --edition 2021 -O -o bot bot.rs"\nrun = "./bot"\n'),
    "javascript": ("bot.js", 'run = "node bot.js"\n'),
}
GAME_RULES = {"c": "rules.c", "cython": "rules.pyx"}  # each language's source file
LANGUAGES = {"agent": ("python", *PROGRAMS), "game": ("python", *GAME_RULES)}
SPELLINGS = {"c++": "cpp", "js": "javascript"}


def new(
    name: Annotated[str, typer.Argument(help="Its name, and its folder's.")],
    kind: Annotated[str, typer.Option(help="agent or game.")] = "agent",
    language: Annotated[
        str,
        typer.Option(
            help="For an agent: python, cpp, java, rust or javascript. "
            "For a game: python, c or cython."
        ),
    ] = "python",
) -> None:
    """Write a starter bot or game: an installable plugin, or a program with its bot.toml."""
    from arena.support.registry import plugins

    folder, language = Path(name), SPELLINGS.get(language.casefold(), language.casefold())
    if (kind := kind.casefold()) not in LANGUAGES:
        raise ArenaError(f'the kind is agent or game, not "{kind}"')
    if language not in LANGUAGES[kind]:
        hint = " For a game, add --kind game." * (language in GAME_RULES)
        raise ArenaError(f'the language is {", ".join(LANGUAGES[kind])}, not "{language}".{hint}')
    if not re.fullmatch(r"[A-Za-z]([\w-]{0,48}[A-Za-z0-9])?", folder.name, re.ASCII):
        raise ArenaError(
            f'"{folder.name}" cannot name a package. Use up to 50 ASCII letters, digits, _ and -, '
            "with a letter first and no _ or - last."
        )
    module = "arena_" + folder.name.lower().replace("-", "_")
    taken = plugins().find(("game",) if kind == "game" else ("agent", "trainer"), folder.name)
    if taken or module in ("arena_kernels", "arena_plugins", "arena_game"):
        raise ArenaError(f'the name "{folder.name}" is taken. Choose another.')
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise ArenaError(f"{folder} already exists. Choose another name.")
    place = folder if folder.is_absolute() else f"./{folder}"
    folder.mkdir(parents=True, exist_ok=True)
    if language in PROGRAMS:
        file, settings = PROGRAMS[language]
        shutil.copyfile(Path(__file__).with_name("templates") / file, folder / file)
        (folder / "bot.toml").write_text(settings)
        print(f"Your bot is in {folder / file}. To try it and to enter it:\n")
        print(f"  arena check --game GAME {place}\n  arena run --game GAME {place} random")
    elif kind == "agent":
        print(f"Your agent is in {_write_plugin(folder, module, kind, language)}. To enter it:\n")
        print(f"  pip install -e {place}\n  arena run --game GAME {folder.name} random")
    else:
        source = _write_plugin(folder, module, kind, language)
        again = " (as after each change)" * (language in GAME_RULES)
        print(f"Your game is in {source}. To install it{again}, check it and play it:\n")
        print(f"  pip install -e {place}\n  arena check {folder.name}")
        print(f"  arena run --game {folder.name} cfr_plus ismcts random")


def _write_plugin(folder: Path, module: str, kind: str, language: str) -> Path:
    """Write a package, and return the file that its author is to edit."""
    import jinja2

    prefix, source = "game_" * (kind == "game"), f"{module}.py"
    files = {"pyproject": "pyproject.toml", f"{prefix}test": f"test_{module}.py"}
    if language in GAME_RULES:
        package, source = f"src/{module}", f"src/{module}/{GAME_RULES[language]}"
        (folder / package).mkdir(parents=True)
        for header in ["arena_game.h", *["arena_game.pxd"] * (language == "cython")]:
            shutil.copyfile(Path(get_include(), header), folder / package / header)
        files |= {"game_setup": "setup.py", "game_module": f"{package}/__init__.py"}
        files[f"game_rules_{language}"] = source
    else:
        files[f"{prefix}module"] = source
    title = re.sub(r"[_-]", "", folder.name.title()) + kind.title()
    values = {"name": folder.name, "module": module, "title": title, "language": language}
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("arena.cli"), keep_trailing_newline=True
    )
    for template, file in files.items():
        (folder / file).write_text(templates.get_template(f"{template}.jinja").render(values))
    return folder / source
