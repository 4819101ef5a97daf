"""Lists the Cython extensions. Everything else is in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# For the tests of installing, which take longer to compile than to play.
LEVEL = "-O0" if os.environ.get("ARENA_QUICK_BUILD") else "-O3"
# No fused multiply-add, so that every processor gives the same bits.
FLAGS = [] if sys.platform == "win32" else [LEVEL, "-ffp-contract=off", "-g0"]
# The networks' kernels give that up for speed.
LEARNING_FLAGS = (
    ["/std:c++17"]
    if sys.platform == "win32"
    else ["-std=c++17", "-ffp-contract=fast", "-fno-math-errno"]
)
# Apple's compiler has no OpenMP. One thread then does the parts in turn, with the same results.
OPENMP = {"win32": ["/openmp"], "darwin": []}.get(sys.platform, ["-fopenmp"])
# For `make sanitize`: bounds checks and the address sanitizer.
CHECKED = bool(os.environ.get("ARENA_CHECKED_BUILD"))
CHECKS = ["-fsanitize=address", "-O1", "-g1"] if CHECKED else []
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "wraparound": False,
    "initializedcheck": CHECKED,
    "cdivision": True,
    "auto_pickle": False,
}

# Cython's support for memory views is compiled once, into this module, and not into each kernel.
SHARED = "arena_kernels._cython"
HEADERS = "kernels/arena_kernels/headers"


def extensions() -> list[Extension]:
    if os.environ.get("ARENA_KERNELS_ARE_BUILT"):  # for a second editable install of one clone
        return []
    kernels = [
        Extension(".".join(source.with_suffix("").parts[1:]), [source.as_posix()], language="c++")
        for source in sorted(Path("kernels").rglob("*.pyx"))
        if os.name == "posix" or source.stem != "exchange"
    ]
    threaded = {each.name for each in kernels if b"prange" in Path(each.sources[0]).read_bytes()}
    modules = cythonize(
        [Extension(SHARED, ["kernels/arena_kernels/_cython.c"]), *kernels],
        include_path=["kernels"],
        build_dir="build/checked" if CHECKED else "build",
        compiler_directives=DIRECTIVES,
        shared_utility_qualified_name=SHARED,
        nthreads=os.cpu_count(),
    )
    for module in modules:
        module.include_dirs.append(HEADERS)
        module.extra_compile_args, module.extra_link_args = FLAGS + CHECKS, CHECKS
        if module.name.startswith("arena_kernels.learning."):
            module.extra_compile_args += LEARNING_FLAGS
        if module.name in threaded:
            module.extra_compile_args += OPENMP
            module.extra_link_args = CHECKS + (OPENMP if os.name == "posix" else [])
    return modules


if __name__ == "__main__":  # Cython's workers may import this file
    setup(ext_modules=extensions(), options={"build_ext": {"parallel": os.cpu_count()}})
