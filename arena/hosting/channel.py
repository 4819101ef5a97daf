"""Messages over a private socket: a kind, a length, and that many bytes.

Each request gets one reply. Requests carry plain data in `marshal`'s form. Replies come from a
process with an entrant's code in it, so they are only ever read as numbers or text.
"""

import socket
import struct
from collections.abc import Callable, Sequence

HEADER = struct.Struct("<BI")
CHUNK = 65_536
FIRST_CHUNK = 400  # enough for a move, and small enough to be cheap to allocate


class Kind:
    """Plain numbers: looking up an enum's members is a measurable part of a move."""

    FORK, END, START, PROBE, RESET, ACT, FINISH, ASK, STRATEGY = range(9)  # requests
    DONE, FAULT, MISTAKE = range(9, 12)  # replies


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection

    def send(self, kind: int, payload: bytes = b"", files: Sequence[int] = ()) -> None:
        message = HEADER.pack(kind, len(payload)) + payload
        if files:
            message = message[socket.send_fds(self.socket, [message], files) :]
        if message:
            self.socket.sendall(message)

    def receive(self, wait: Callable[[], None] | None = None) -> tuple[int, bytes]:
        """Raises EOFError. If the socket has a receive timeout, `wait` takes over after it."""
        try:
            data = self.socket.recv(FIRST_CHUNK)
        except BlockingIOError:
            data = b""
        if len(data) >= HEADER.size:
            kind, size = HEADER.unpack_from(data)
            if len(data) == HEADER.size + size:
                return kind, data[HEADER.size :]
        return self._rest_of(data, wait)

    def receive_with_files(self) -> tuple[int, bytes, list[int]]:
        data, files, _, _ = socket.recv_fds(self.socket, CHUNK, 2)
        return *self._rest_of(data, None), files

    def _rest_of(self, start: bytes, wait: Callable[[], None] | None) -> tuple[int, bytes]:
        data = bytearray(start)
        while len(data) < HEADER.size or len(data) < HEADER.size + HEADER.unpack_from(data)[1]:
            if wait:
                wait()
            if not (chunk := self.socket.recv(CHUNK)):
                raise EOFError
            data += chunk
        return data[0], bytes(data[HEADER.size :])
