"""Round robins and exact exploitability for game-playing agents.

`__init__.pyi` lists the public names. Each is imported on first use, so that the command line
starts at once.
"""

import lazy_loader

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("testing")


def __getattr__(name: str) -> object:
    return globals().setdefault(name, _load(name))
