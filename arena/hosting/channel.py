"""Messages over a private socket: a kind, a length, and that many bytes.

Each request gets one reply. Requests carry plain data in `marshal`'s form. Replies come from a
process with an entrant's code in it, so they are only ever read as numbers or text.
"""

import socket
import struct
from collections.abc import Callable, Sequence
from enum import IntEnum

HEADER = struct.Struct("<BI")
CHUNK = 65_536


class Kind(IntEnum):
    FORK = 1
    END = 2
    START = 3
    PROBE = 4
    RESET = 5
    ACT = 6
    FINISH = 7
    ASK = 8
    STRATEGY = 9
    DONE = 10
    FAULT = 11
    MISTAKE = 12


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection

    def send(self, kind: Kind, payload: bytes = b"", files: Sequence[int] = ()) -> None:
        message = HEADER.pack(kind, len(payload)) + payload
        if files:
            message = message[socket.send_fds(self.socket, [message], files) :]
        if message:
            self.socket.sendall(message)

    def receive(
        self, wait: Callable[[], None] | None = None, files: list[int] | None = None
    ) -> tuple[int, bytes]:
        """Calls `wait` before each read, and adds descriptors to `files`. Raises EOFError."""
        data = bytearray()
        size = HEADER.size
        while len(data) < size:
            if wait:
                wait()
            if files is None:
                chunk = self.socket.recv(CHUNK)
            else:
                chunk, received, _, _ = socket.recv_fds(self.socket, CHUNK, 2)
                files += received
            if not chunk:
                raise EOFError
            data += chunk
            if len(data) >= HEADER.size:
                size = HEADER.size + HEADER.unpack_from(data)[1]
        return data[0], bytes(data[HEADER.size :])
