"""Keep what isolated entrants print, up to a cap for each."""

import hashlib
import re
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

FILE_BYTES = 1_000_000
TERMINAL_BYTES = 10_000
CUT = b"\n[The rest of this entrant's output is left out.]\n"


class Logs:
    """A file for each entrant in `folder`. Without one, standard error."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._shown: Counter[str] = Counter()

    def restart(self, labels: Iterable[str]) -> None:
        """Empty the logs of entrants that have a new version."""
        for label in labels if self._folder else ():
            Path(str(self._folder), _file_name(label)).unlink(missing_ok=True)

    def add(self, printed: Mapping[str, bytes]) -> None:
        for label, text in printed.items():
            if self._folder is None:
                kept = _within(text, TERMINAL_BYTES - self._shown[label])
                self._shown[label] += len(kept)
                sys.stderr.write(kept.decode(errors="replace"))
            else:
                self._folder.mkdir(exist_ok=True)
                with (self._folder / _file_name(label)).open("ab") as file:
                    file.write(_within(text, FILE_BYTES - file.tell()))


def _within(text: bytes, room: int) -> bytes:
    if room <= len(CUT):
        return b""
    return text if len(text) < room - len(CUT) else text[: room - len(CUT)] + CUT


def _file_name(label: str) -> str:
    """The label if it is plain. Otherwise its plain parts, and a hash to keep it apart."""
    plain = re.sub(r"[^\w-]+", "_", label)[:50]
    if plain != label:
        plain += "-" + hashlib.sha256(label.encode(errors="replace")).hexdigest()[:8]
    return f"{plain}.log"
