"""Fingerprints of entrants' code, which decide whether stored games still count."""

import ast
import hashlib
import importlib.util
from collections.abc import Iterable, Iterator
from pathlib import Path

MAX_NEIGHBOURS = 2_000


def hash_sources(path: Path) -> str:
    """Hash a file with the modules it imports from its folder, and the data files it names."""
    found, pending = {path}, [path]
    while pending and len(found) < MAX_NEIGHBOURS:
        source = pending.pop()
        if source.suffix == ".py":
            new = set(_mentioned_files(source, path.parent)) - found
            found |= new
            pending += new
    return _hash_files(sorted(found))


def hash_package(module: str) -> str:
    """Hash every file of the top-level package that holds `module`, without importing it."""
    spec = importlib.util.find_spec(module.partition(".")[0])
    if spec is None or not (spec.submodule_search_locations or spec.has_location):
        return ""
    if not spec.submodule_search_locations:
        return hash_sources(Path(str(spec.origin)))
    files = (path for root in spec.submodule_search_locations for path in Path(root).rglob("*"))
    return _hash_files(sorted(p for p in files if p.is_file() and "__pycache__" not in p.parts))


def _hash_files(paths: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def _mentioned_files(source: Path, folder: Path) -> Iterator[Path]:
    try:
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
    except (SyntaxError, ValueError, RecursionError):
        return
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [each.name for each in node.names]
            if isinstance(node, ast.ImportFrom):
                names = [node.module or "__init__"]
            for top in {name.partition(".")[0] for name in names}:
                yield from folder.glob(f"{top}.py")
                yield from folder.glob(f"{top}/**/*.py")
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from _data_files(node.value, folder)


def _data_files(text: str, folder: Path) -> Iterator[Path]:
    """A string such as "weights.npy" counts if that file is beside the code or one level down."""
    if len(text) < 200 and "." in text and text.isprintable():
        places = [folder / text, *(each / text for each in folder.iterdir() if each.is_dir())]
        yield from (place for place in places if place.is_file())
