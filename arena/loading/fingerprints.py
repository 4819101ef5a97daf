"""Fingerprints of entrants' code, which decide whether stored games still count."""

import ast
import glob
import hashlib
import importlib.util
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from arena.core import IMPORTED_AT
from arena.core.games import LIVE
from arena.loading.specs import exists

MAX_NEIGHBOURS = 2_000


def combined(*fingerprints: str) -> str:
    return LIVE if LIVE in fingerprints else " ".join(fingerprints)


def hash_sources(path: Path) -> str:
    """Hash a file with the modules it imports from its folder, and the data files it names."""
    return hash_files(with_neighbours(path))


def package_files(module: str) -> list[Path]:
    """Every file of the top-level package that holds `module`, found without importing it."""
    top = module.partition(".")[0]
    spec = None if top == "__main__" else importlib.util.find_spec(top)
    if spec and spec.submodule_search_locations:
        return [path for root in spec.submodule_search_locations for path in _files_in(Path(root))]
    return with_neighbours(Path(str(spec.origin))) if spec and spec.has_location else []


def hash_package(module: str) -> str:
    files = package_files(module)
    edited = any(p.suffix == ".py" and p.stat().st_mtime > IMPORTED_AT for p in files)
    stale = edited and module.partition(".")[0] in sys.modules
    return LIVE if stale or not files else hash_files(files)


def named_files(arguments: Mapping[str, object], folder: Path = Path()) -> list[Path]:
    """The files that arguments name, such as weights."""
    texts = [text for _, text in sorted(arguments.items()) if isinstance(text, str)]
    paths = [base / text for text in texts if text.strip("./~") for base in (Path(), folder)]
    return [file for path in paths if exists(path) for file in _files_in(path)]


def _files_in(path: Path) -> list[Path]:
    found = sorted(path.rglob("*")) if path.is_dir() else [path]
    return [each for each in found if each.is_file() and "__pycache__" not in each.parts]


def with_neighbours(path: Path) -> list[Path]:
    twins = path.parent.glob(f"{glob.escape(path.stem)}.*")  # such as its weights
    found, pending = {path, *filter(Path.is_file, twins)}, [path]
    while pending and len(found) < MAX_NEIGHBOURS:
        source = pending.pop()
        if source.suffix == ".py":
            new = set(mentioned_files(source, path.parent)) - found
            found |= new
            pending += new
    return sorted(each for each in found if each.suffix != ".log")


def hash_files(paths: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:32]


def mentioned_files(source: Path, folder: Path) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
    except (SyntaxError, ValueError, RecursionError):
        return
    written = {part for node in nodes if _writes(node) for part in ast.walk(node)}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [each.name for each in node.names]
            if isinstance(node, ast.ImportFrom):
                names = [node.module or "__init__"]
            for top in {name.partition(".")[0] for name in names}:
                yield from folder.glob(f"{top}.py")
                yield from folder.glob(f"{top}/**/*.py")
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in written:
            yield from _data_files(node.value, folder)


def _writes(node: ast.AST) -> bool:
    """A file that an entrant writes would change its fingerprint in every run."""
    if not isinstance(node, ast.Call):
        return False
    name = getattr(node.func, "attr", getattr(node.func, "id", ""))
    values = [getattr(each, "value", None) for each in node.args]
    values += [getattr(each.value, "value", None) for each in node.keywords]
    modes = [
        value for value in values if isinstance(value, str) and re.fullmatch("[wax][bt+]*", value)
    ]
    return name.startswith(("write_", "save")) or (name == "open" and bool(modes))


def _data_files(text: str, folder: Path) -> Iterator[Path]:
    """A string such as "weights.npy" counts if that file is here, beside the code or just below."""
    if len(text) < 200 and "." in text and text.isprintable():
        places = [
            folder / text,
            Path(text).absolute(),
            *(each / text for each in folder.iterdir() if each.is_dir()),
        ]
        yield from (place for place in places if exists(place) and place.is_file())
