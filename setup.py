"""Lists the Cython extensions. Everything else is in pyproject.toml."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# For the tests of installing, which take longer to compile than to play.
LEVEL = "-O0" if os.environ.get("ARENA_QUICK_BUILD") else "-O3"
STANDARD = "/std:c++17" if sys.platform == "win32" else "-std=c++17"
# No fused multiply-add, so that every processor gives the same bits.
FLAGS = [] if sys.platform == "win32" else [LEVEL, "-ffp-contract=off", "-g0"]
# The networks' kernels give that up for speed.
LEARNING_FLAGS = [] if sys.platform == "win32" else ["-ffp-contract=fast", "-fno-math-errno"]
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


def openmp_flags() -> tuple[list[str], list[str]]:
    """For the compiler and the linker. Without OpenMP, one thread gives the same results."""
    if sys.platform == "win32":
        return ["/openmp"], []
    compiler = shlex.split(os.environ.get("CXX") or sysconfig.get_config_var("CXX"))
    command = [*compiler, "-fopenmp", "-x", "c++", "-", "-o", os.devnull]
    program = b"#include <omp.h>\nint main() { return omp_get_thread_num(); }"
    works = bool(shutil.which(compiler[0])) and not (
        subprocess.run(command, input=program, capture_output=True).returncode
    )
    return ["-fopenmp"] * works, ["-fopenmp"] * works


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
    compiling, linking = openmp_flags()
    for module in modules:
        module.include_dirs.append(HEADERS)
        module.extra_compile_args, module.extra_link_args = FLAGS + CHECKS, CHECKS
        if module.language == "c++":
            module.extra_compile_args.append(STANDARD)
        if module.name.startswith("arena_kernels.learning."):
            module.extra_compile_args += LEARNING_FLAGS
        if module.name in threaded:
            module.extra_compile_args += compiling
            module.extra_link_args = CHECKS + linking
    return modules


if __name__ == "__main__":  # Cython's workers may import this file
    setup(ext_modules=extensions(), options={"build_ext": {"parallel": os.cpu_count()}})
