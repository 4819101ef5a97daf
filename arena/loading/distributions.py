"""The files of installed code, from the list that its distribution keeps."""

import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from importlib.metadata import (
    PackageNotFoundError,
    distribution,
    packages_distributions,
)
from operator import attrgetter
from pathlib import Path

from arena.games.game import LIVE
from arena.loading.fingerprints import (
    MISSING,
    digest_of,
    files_in,
    hash_digests,
    hash_files,
    stamp_of,
)
from arena.support import IMPORTED_AT
from arena.support.registry import DISTRIBUTION

OWN_PACKAGES = ("arena", "arena_kernels", "arena_plugins")
SYSTEM = ("/proc", "/sys", "/dev", "/etc", sysconfig.get_path("stdlib"))

_providers = cache(packages_distributions)


def is_library_file(path: Path) -> bool:
    """Whether it belongs to the system, to Python or to an installed package."""
    installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return installed or any(map(path.is_relative_to, LIBRARY_FOLDERS))


def places_of(package: str) -> list[Path]:
    """A top-level package's folders, or a module's file, found without importing it."""
    spec = None if package == "__main__" else importlib.util.find_spec(package)
    if spec and spec.submodule_search_locations:
        return list(map(Path, spec.submodule_search_locations))
    return [Path(str(spec.origin))] if spec and spec.has_location else []


# They are found now, since hooks on imports and on files ask for them.
LIBRARY_FOLDERS = [*map(Path, SYSTEM), *(k for name in OWN_PACKAGES for k in places_of(name))]


def installed_files(module: str, owner: str = "") -> list[Path]:
    """Those of the distribution `owner`, or else of the ones that provide `module`."""
    package = module.partition(".")[0]
    places = places_of(package)
    found, folders = set[Path](), set(places)
    for each in map(distribution, [owner] if owner else _providers().get(package, ())):
        listed = _listed_files(each.name, each.read_text("RECORD"))
        if any(file.is_relative_to(place) for file in listed for place in places):
            found |= listed
        else:  # an editable install lists no code
            others = (each.read_text("top_level.txt") or "").split()
            folders.update(place for top in others for place in places_of(top))
    return sorted(found.union(*map(files_in, folders)), key=attrgetter("parts"))


@cache
def _listed_files(owner: str, record: str | None) -> set[Path]:
    """With `record` in the key, a distribution that is installed again is listed again."""
    code = (
        file
        for file in distribution(owner).files or ()
        if file.suffix != ".pyc" and file.parts[0] != ".." and not file.parts[0].endswith("-info")
    )
    return {Path(str(file.locate())) for file in code}


def hash_installed(module: str, owner: str = "") -> str:
    """`LIVE` if the code in memory may not be the code on disk."""
    files = installed_files(module, owner)
    stamps = (stamp_of(path) for path in files if path.suffix in (".py", ".so", ".pyd"))
    edited = any(stamp and stamp.modified > IMPORTED_AT * 1e9 for stamp in stamps)
    stale = edited and module.partition(".")[0] in sys.modules
    return LIVE if stale or not files else hash_files(files)


def hash_python(module: str, owner: str = "") -> str:
    """Equal on machines that have the same release, whose compiled files may differ."""
    files = (path for path in installed_files(module, owner) if path.suffix == ".py")
    return hash_digests(sorted(map(digest_of, files)))


def library_versions(packages: Iterable[str], others: Iterable[str] = ()) -> dict[str, str]:
    """The versions of the distributions that provide these packages, and of the `others`."""
    wanted = set(packages) - sys.stdlib_module_names - set(OWN_PACKAGES)
    owners = {owner for package in wanted for owner in _providers().get(package, ())}
    return {owner: _version_of(owner) for owner in sorted({*owners, *others} - {DISTRIBUTION})}


def _version_of(name: str) -> str:
    try:
        owner = distribution(name)
    except PackageNotFoundError:
        return MISSING
    return _with_files_hashed(owner.version, owner.read_text("RECORD") or "")


@cache
def _with_files_hashed(version: str, record: str) -> str:
    """An installation from a checkout can change while its version does not."""
    code = [line for line in record.splitlines() if "sha256=" in line and not line.startswith("..")]
    hashes = "".join(line for line in code if not line.partition("/")[0].endswith("-info"))
    return f"{version} {hashlib.sha256(hashes.encode()).hexdigest()[:16]}"
