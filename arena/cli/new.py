"""`arena new`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from arena_kernels.errors import ArenaError


def new(name: Annotated[str, typer.Argument(help="The agent's name, and its folder's.")]) -> None:
    """Write an installable plugin, with one agent and its test."""
    import jinja2

    from arena.core.registry import plugins

    folder = Path(name)
    if not re.fullmatch(r"[A-Za-z]([\w-]{0,48}[A-Za-z0-9])?", folder.name, re.ASCII):
        raise ArenaError(
            f'"{folder.name}" cannot name a package. Use up to 50 ASCII letters, digits, _ and -, '
            "with a letter first and no _ or - last."
        )
    module = "arena_" + folder.name.lower().replace("-", "_")
    taken = plugins().find(("agent", "trainer"), folder.name)
    if taken or module in ("arena_kernels", "arena_plugins"):
        raise ArenaError(f'the name "{folder.name}" is taken. Choose another.')
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise ArenaError(f"{folder} already exists. Choose another name.")
    title = re.sub(r"[_-]", "", folder.name.title()) + "Agent"
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("arena.cli"), keep_trailing_newline=True
    )
    folder.mkdir(parents=True, exist_ok=True)
    files = {"pyproject": "pyproject.toml", "module": f"{module}.py", "test": f"test_{module}.py"}
    for template, file in files.items():
        text = templates.get_template(f"{template}.jinja")
        (folder / file).write_text(text.render(name=folder.name, module=module, title=title))
    place = folder if folder.is_absolute() else f"./{folder}"
    print(f"Your agent is in {folder / files['module']}. To enter it:\n")
    print(f"  pip install -e {place}\n  arena run --game GAME {folder.name} random")
