"""Where the C header for compiled games is. A build calls this, so it imports almost nothing."""

from arena_kernels import headers


def get_include() -> str:
    """The folder of `arena_game.h`, and of `arena_game.pxd` for Cython."""
    return headers.__path__[0]
