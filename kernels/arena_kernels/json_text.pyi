from collections.abc import Callable
from typing import Any

def json_text(value: Any, simplify: Callable[[Any], Any]) -> bytes: ...
