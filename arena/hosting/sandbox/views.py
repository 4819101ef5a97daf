"""What each sandboxed entrant is shown: a read-only copy of its own files, and its game's."""

import os
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from arena.games.game import Game
from arena.hosting.sandbox.bubblewrap import View
from arena.loading.distributions import places_of
from arena.loading.fingerprints import stamp_of
from arena.loading.own_files import data_folder, less_private, named_by, package_files
from arena.loading.programs import ProgramSource
from arena.loading.sources import CodeSource, Source
from arena.loading.surroundings import argument_files
from arena.support.files import copy_files, temporary_root


def python_view(source: Source, game: Game, private: Collection[Path]) -> View:
    assert source.files is not None
    games = game.loaded_from.files.paths() if game.loaded_from.files else []
    if not (isinstance(source, CodeSource) and (script := source.location.path)):
        shown = (*games, *places_of(source.package), *argument_files(vars(source)["arguments"]))
        return View({path: path for path in shown}, list(private))
    working, copy = data_folder(script), Path(tempfile.mkdtemp(dir=temporary_root()))
    whole = less_private(source.files.own, script.parent, private)
    paths = {*games, *source.files.used, *(whole or named_by(script, private))}
    paths.update(packaged := package_files(script, private))
    folder = Path(os.path.commonpath([working, *(path.parent for path in packaged)]))
    inside = {path for path in paths if path.is_relative_to(folder)}
    copy_files(inside, folder, copy)
    copies = {each: copy / each.relative_to(folder) for each in (folder, working)}
    return View({path: path for path in paths - inside} | copies, list(private), working)


def command_view(source: ProgramSource, private: Collection[Path]) -> View:
    """The files that its command names are its own. Those that they name may be another's."""
    words = [(source.folder / word).resolve() for word in source.program.words]
    named = [path for path in source.own if path.resolve() in words or path.parent in words]
    allowed = {each for path in named for each in named_by(path, private)}
    allowed |= {path for path in source.own if not set(words).isdisjoint(path.parents)}
    own = [path for path in source.own if path in allowed and stamp_of(path)]
    own += source.program.option_files(source.folder)
    inside = [path for path in own if path.is_relative_to(source.folder)]
    copy = Path(tempfile.mkdtemp(dir=temporary_root()))
    for path in inside:
        copy_files([path], source.folder, copy)
        shutil.copymode(path, copy / path.relative_to(source.folder))
    mounts = {path: path for path in own if path not in inside}
    return View(mounts | {source.folder: copy}, list(private), source.folder)
