"""The two ends of an isolated entrant's move, when the message is small and the reply prompt.

After a switch of process the caches are cold, and each line of Python costs several times what it
usually does. Whatever is out of the ordinary is handed back to `arena.hosting`, which describes
the messages. This module needs POSIX.
"""
from marshal import dumps

cimport cython
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.string cimport memcpy
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec
from posix.unistd cimport read, write


cdef extern from "<poll.h>" nogil:
    cdef struct pollfd:
        int fd
        short events, revents
    short POLLIN
    int poll(pollfd* files, unsigned long count, int milliseconds)

cdef extern from "<limits.h>":
    enum: PIPE_BUF  # a write up to this size is never split

cdef enum:
    HEADER = 5
    MOVE = 4
    # A compact request has three numbers, then the legal actions, and then the source's bytes.
    NEW_GAME = HEADER
    SEAT = HEADER + 4
    NUM_LEGAL = HEADER + 8
    LEGAL = HEADER + 12
    NONE = 0x7FFFFFFF  # for no new game, or for legal actions that the source must list
    MAX_CACHED = 20000  # observations
    MAX_CACHED_BYTES = 256  # of one


cdef inline void put(unsigned char* place, size_t number) noexcept nogil:
    cdef int k
    for k in range(4):
        place[k] = number >> 8 * k


cdef inline size_t get(const unsigned char* place) noexcept nogil:
    return place[0] | place[1] << 8 | place[2] << 16 | <size_t>place[3] << 24


cdef tuple numbers_at(const unsigned char* place, Py_ssize_t count):
    cdef tuple numbers = PyTuple_New(count)
    cdef Py_ssize_t k
    cdef object number
    for k in range(count):
        number = get(place + MOVE * k)
        Py_INCREF(number)
        PyTuple_SET_ITEM(numbers, k, number)
    return numbers


cdef inline bint is_whole(const unsigned char* message, Py_ssize_t size, int kind) noexcept nogil:
    return size >= HEADER and message[0] == kind and get(message + 1) == <size_t>(size - HEADER)


@cython.final
cdef class Asker:
    """The referee's end, on pipes that do not block. Called with an observation, it gives a move.

    A source that travels as bytes goes in a request of the kind `compact`, unless that is 0. Any
    other goes in one of the kind `asking`, as `pack(observation)` gives it.
    `slowly(request, start)` does the rest of an exchange that was not quick, and returns the reply.
    `request` is None if it has been sent, and `start` is what has been read so far.
    """

    cdef public object new_game  # the number of a new game, to send with the next request
    cdef int reader, writer, compact, asking, done
    cdef object pack, slowly

    def __cinit__(self, int reader, int writer, int compact, int asking, int done, pack, slowly):
        self.reader, self.writer = reader, writer
        self.compact, self.asking, self.done = compact, asking, done
        self.pack, self.slowly = pack, slowly

    cdef Py_ssize_t compose(self, unsigned char* message, new_game, observation) except -1:
        """Returns the message's size, or 0 if it is too long to be written at once."""
        cdef bytes data
        cdef tuple legal = ()
        cdef Py_ssize_t k, start = HEADER
        portable = getattr(observation._source, "portable", None) if self.compact else None
        if portable is None:
            # Later versions of `marshal` spend time on shared references.
            message[0], data = self.asking, dumps((new_game, self.pack(observation), None), 2)
        else:
            message[0], data, given = self.compact, portable(), observation._legal
            legal = () if callable(given) else tuple(given)
            start = LEGAL + MOVE * len(legal)
            put(message + NEW_GAME, NONE if new_game is None else new_game)
            put(message + SEAT, observation.seat)
            put(message + NUM_LEGAL, NONE if callable(given) else len(legal))
        if start + len(data) > PIPE_BUF:
            return 0
        for k in range(len(legal)):
            put(message + LEGAL + MOVE * k, legal[k])
        memcpy(message + start, <const char*>data, len(data))
        put(message + 1, start + len(data) - HEADER)
        return start + len(data)

    def __call__(self, observation):
        cdef unsigned char message[PIPE_BUF]
        cdef pollfd reply = pollfd(self.reader, POLLIN, 0)
        new_game, self.new_game = self.new_game, None
        cdef Py_ssize_t size = self.compose(message, new_game, observation)
        cdef bint is_sent
        with nogil:
            is_sent = size and write(self.writer, message, size) > 0
            size = read(self.reader, message, PIPE_BUF) if is_sent else 0
            if size < 0 and poll(&reply, 1, 1) > 0:
                size = read(self.reader, message, PIPE_BUF)
        if size == HEADER + MOVE and is_whole(message, size, self.done):
            return get(message + HEADER)
        request = None if is_sent else (new_game, self.pack(observation), None)
        return int.from_bytes(self.slowly(request, (<char*>message)[:max(size, 0)]), "little")


@cython.final
cdef class LineAsker:
    """The referee's end of the line protocol. Called with an observation, it gives a move.

    `reset` and `finish` wait in `unsent` for the next `act`, which saves waking the program.
    `fields(observation)` gives an observation's JSON without the braces, and is cached in `texts`.
    A reply that comes within a millisecond and is in `actions` is that action. Otherwise
    `slowly(observation, request, sent, reply)` goes on from the bytes sent and read so far.
    """

    cdef public int reader, writer  # pipes that do not block
    cdef public bytes unsent
    cdef public dict texts, actions
    cdef object fields, returns_text, slowly
    cdef bytes ending

    def __cinit__(self, double seconds, fields, returns_text, slowly):
        self.reader = self.writer = -1
        self.unsent, self.texts, self.actions = b"", {}, {}
        self.fields, self.returns_text, self.slowly = fields, returns_text, slowly
        self.ending = ending_for(seconds)

    cdef bytes text(self, observation):
        portable = getattr(observation._source, "portable", None)
        data = None if portable is None else portable()
        if not data or len(data) > MAX_CACHED_BYTES or callable(observation._legal):
            return self.fields(observation)
        key = observation.seat, observation.legal_actions, data
        text = self.texts.get(key)
        if text is None:
            text = self.fields(observation)
            if len(self.texts) < MAX_CACHED:
                self.texts[key] = text
        return text

    def reset(self, seat, seed):
        self.unsent += b'{"type": "reset", "seat": %d, "seed": %d}\n' % (seat, seed)

    def finish(self, observation, returns):
        paid, text = self.returns_text(tuple(returns)), self.text(observation)
        start = b'{"type": "finish", "returns": '
        self.unsent = b"".join((self.unsent, start, paid, b", ", text, b"}\n"))

    cdef bytes take_request(self, observation, bytes ending):
        request = b"".join((self.unsent, b'{"type": "act", ', self.text(observation), ending))
        self.unsent = b""
        return request

    def request(self, observation, double seconds):
        """All that is to be written for a move that has this much time."""
        return self.take_request(observation, ending_for(seconds))

    def __call__(self, observation):
        cdef bytes request = self.take_request(observation, self.ending)
        cdef char reply[PIPE_BUF]
        cdef const char* data = request
        cdef Py_ssize_t size, sent = 0, length = len(request)
        cdef pollfd ready = pollfd(self.reader, POLLIN, 0)
        with nogil:
            size = read(self.reader, reply, PIPE_BUF)  # nothing is written while output waits
            if size < 0:
                sent = max(write(self.writer, data, length), 0)
                if sent == length:
                    size = read(self.reader, reply, PIPE_BUF)
                    if size < 0 and poll(&ready, 1, 1) > 0:
                        size = read(self.reader, reply, PIPE_BUF)
        line = reply[:max(size, 0)]
        action = self.actions.get(line) if sent == length else None
        return self.slowly(observation, request, sent, line) if action is None else action


cdef bytes ending_for(seconds):
    return f', "time_left": {seconds!r}}}\n'.encode()


def answer_moves(
    int reader, int writer, int compact, int done, agent, observation_type, int num_actions,
    source_from_bytes, checked_action, check, double seconds,
):
    """The entrant's end, for compact requests. Returns the start of any other request.

    `check()` is called before a reply, at most once in `seconds`.
    """
    cdef unsigned char message[PIPE_BUF]
    cdef Py_ssize_t size, count
    cdef bint is_listed
    cdef timespec now
    cdef double check_at = 0
    act, reset = agent.act, agent.reset
    with nogil:
        size = read(reader, message, PIPE_BUF)
    while True:
        if size < LEGAL or not is_whole(message, size, compact):
            return (<char*>message)[:max(size, 0)]
        is_listed = get(message + NUM_LEGAL) != NONE
        count = min(<Py_ssize_t>get(message + NUM_LEGAL), (size - LEGAL) // MOVE) * is_listed
        seat, legal = get(message + SEAT), numbers_at(message + LEGAL, count)
        if get(message + NEW_GAME) != NONE:
            reset(get(message + NEW_GAME))
        source = source_from_bytes(seat, (<char*>message)[LEGAL + MOVE * count:size])
        observation = observation_type(
            seat, legal if is_listed else source.legal_actions, num_actions, source
        )
        try:
            answer = act(observation)
        except (Exception, SystemExit) as error:
            raise agent.fault_for(error)
        if type(answer) is not int or not (
            answer in legal if is_listed else source.is_legal(answer)
        ):
            answer = checked_action(answer, legal if is_listed else source.legal_actions())
        clock_gettime(CLOCK_MONOTONIC, &now)
        if now.tv_sec + 1e-9 * now.tv_nsec > check_at:
            check_at = now.tv_sec + 1e-9 * now.tv_nsec + seconds
            check()
        message[0] = done
        put(message + 1, MOVE)
        put(message + HEADER, answer)
        with nogil:
            write(writer, message, HEADER + MOVE)
            size = read(reader, message, PIPE_BUF)
