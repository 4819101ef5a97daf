"""Messages over a private socket or a pair of pipes: a kind, a length, and that many bytes.

Each request gets one reply. Most requests carry plain data in `marshal`'s form. Replies come from a
process with an entrant's code in it, so they are only ever read as numbers, text or JSON.
"""

import os
import socket
import struct
from collections.abc import Callable, Sequence

HEADER = struct.Struct("<BI")
CHUNK = 65_536
MAX_FILES = 3
MAX_BYTES = 2**29  # of a message


class Kind:
    FORK, END, LOAD, START, PROBE, RESET, ACT, TIMED_ACT, FINISH, ASK, STRATEGY, TREE = range(12)
    GENERATORS, STATE = 12, 16
    NAMES = 17  # before its reply, an entrant may ask for the names of some legal actions
    COMPACT_ACT = 18  # an `ACT` in the form of `arena_kernels.exchange`, which answers it
    DONE, FAULT, MISTAKE = range(13, 16)  # replies


Wait = Callable[[], None]  # returns when a descriptor that does not block is worth trying again


class Channel:
    """Pipes are the quicker, and only a socket can carry files. It owns its descriptors."""

    def __init__(self, reader: int, writer: int) -> None:
        self.reader, self.writer = reader, writer
        for descriptor in (reader, writer):
            os.set_inheritable(descriptor, False)

    def send(self, kind: int, payload: bytes = b"", wait: Wait = lambda: None) -> None:
        message = memoryview(HEADER.pack(kind, len(payload)) + payload)
        while message:
            try:
                message = message[os.write(self.writer, message) :]
            except BlockingIOError:
                wait()

    def receive(self, start: bytes = b"", wait: Wait = lambda: None) -> tuple[int, bytes]:
        """`start` is what has been read of the message already. Raises EOFError."""
        data = bytearray(start)
        while len(data) < HEADER.size or len(data) < HEADER.size + HEADER.unpack_from(data)[1]:
            if len(data) > MAX_BYTES:
                raise EOFError
            wait()
            if not (chunk := os.read(self.reader, CHUNK)):
                raise EOFError
            data += chunk
        return data[0], bytes(data[HEADER.size :])

    def send_with_files(self, kind: int, payload: bytes, files: Sequence[int]) -> None:
        """The files come first, on a byte of their own, where a plain read cannot drop them."""
        with socket.socket(fileno=os.dup(self.writer)) as connection:
            socket.send_fds(connection, [b"\0"], files)
        self.send(kind, payload)

    def receive_with_files(self) -> tuple[int, bytes, list[int]]:
        with socket.socket(fileno=os.dup(self.reader)) as connection:
            connection.setblocking(True)  # whatever default an entrant has set
            files = socket.recv_fds(connection, 1, MAX_FILES)[1]
        return *self.receive(), files

    def close(self) -> None:
        for descriptor in {self.reader, self.writer} - {-1}:
            os.close(descriptor)
        self.reader = self.writer = -1  # or a later use could reach whatever gets their numbers
