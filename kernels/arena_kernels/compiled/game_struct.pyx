"""Have a game's rules fill the struct of `arena_game.h`, and check it before any call."""
cimport cython

from arena_kernels.headers.arena_game cimport (
    ARENA_GAME_VERSION, ARENA_MAX_COUNT, ARENA_MAX_PLAYERS, ARENA_MAX_STATE_SIZE, ARENA_RULES_SIZE,
)

from arena_kernels.errors import ArenaError, whole_number

cdef enum:
    STRUCT_ROOM = 4096  # bytes, so that a longer struct of another version does no harm
    SHOWN = 12  # of a list, in a message


@cython.final
cdef class GameStruct:
    """The struct that `rules.fill(memory)` writes at the start of a bytearray.

    `view(state, seat)` and `token(signal)` are Python functions that replace the struct's own.
    """

    def __cinit__(self, rules, view=None, token=None):
        cdef bytearray memory = bytearray(STRUCT_ROOM + ARENA_RULES_SIZE)
        cdef arena_game* game = <arena_game*><char*>memory
        self.memory = memoryview(memory)  # which keeps it from being resized
        self.rules, self.view, self.token = rules, view, token
        game.rules = <char*>game + <int>STRUCT_ROOM
        rules.fill(memory)
        require_sound(game)
        self.c, self.identity = game[0], identity_of(rules)
        self.words = (game.state_size + sizeof(Word) - 1) // sizeof(Word)
        if game.start == NULL:
            self.c.start = start_from_zeros
        if game.features == NULL:
            self.c.features = no_features
        if game.signals == NULL:
            self.c.signals = show_the_move

    @property
    def sizes(self):
        return self.c.num_players, self.c.num_actions, self.c.num_features

    @property
    def state_size(self):
        return self.c.state_size

    @property
    def hides(self):
        return self.c.censor != NULL

    @property
    def determinizes(self):
        return self.c.censor == NULL or self.c.determinize != NULL

    @property
    def has_view(self):
        return self.view is not None or self.c.view != NULL

    cdef str token_of(self, int signal):
        if self.token is not None:
            return self.token(signal)
        return str(signal) if self.c.token == NULL else self.c.token(self.c.rules, signal)


cdef object identity_of(rules):
    """Rules that have no `identity` are told apart by their class alone."""
    return getattr(rules, "identity", type(rules))


cdef int require_sound(const arena_game* game) except -1:
    if game.version != ARENA_GAME_VERSION:
        raise ArenaError(
            f"its arena_game struct has version {game.version}, and this agent-arena takes version "
            f"{<int>ARENA_GAME_VERSION}. Build it with the arena_game.h of arena.get_include(), "
            "and set its version to ARENA_GAME_VERSION."
        )
    whole_number("num_players", game.num_players, 1, ARENA_MAX_PLAYERS)
    whole_number("num_actions", game.num_actions, 1, ARENA_MAX_COUNT)
    whole_number("num_outcomes", game.num_outcomes, 0, ARENA_MAX_COUNT)
    whole_number("num_features", game.num_features, int(game.features != NULL), ARENA_MAX_COUNT)
    whole_number("state_size", game.state_size, 1, ARENA_MAX_STATE_SIZE)
    require(game.player != NULL, "player", "every game")
    require(game.legal != NULL, "legal", "every game")
    require(game.apply != NULL, "apply", "every game")
    require(game.returns != NULL, "returns", "every game")
    require(game.chance != NULL or not game.num_outcomes, "chance", "a game with outcomes")
    require(game.features != NULL or not game.num_features, "features", "a game with features")
    require(game.signals != NULL or game.censor == NULL, "signals", "a game with censor()")
    require(game.censor != NULL or game.signals == NULL, "censor", "a game with signals()")
    require(game.censor != NULL or game.determinize == NULL, "censor", "a game with determinize()")


cdef int require(bint holds, str function, str who) except -1:
    if not holds:
        raise ArenaError(f"its arena_game struct has no {function}(), which {who} needs")


cdef void start_from_zeros(const void* rules, void* state) noexcept nogil:
    pass


cdef void no_features(const void* rules, const void* state, int seat, float* out) noexcept nogil:
    pass


cdef int show_the_move(
    const void* rules, const void* state, int move, int seat, int* out
) noexcept nogil:
    out[0] = move
    return 1


cdef int refuse(str function, str fault) except -1:
    raise ArenaError(f"the game's {function}() {fault}")


cdef int refuse_player(const arena_game* game, int player) except -1:
    seats = f"a seat from 0 to {game.num_players - 1}"
    refuse("player", f"gave {player}: it must give {seats}, ARENA_CHANCE or ARENA_TERMINAL")


cdef int refuse_moves(str function, const int* moves, int count, int limit) except -1:
    given = f"a count of {count}"
    if 0 < count <= limit:
        given = shortened([moves[k] for k in range(count)])
    refuse(
        function,
        f"gave {given}: it must give one or more numbers from 0 to {limit - 1}, in ascending "
        "order and none twice",
    )


cdef int require_distribution(const double* chances, int count) except -1:
    cdef double total = 0
    cdef bint are_positive = True
    cdef Py_ssize_t k
    for k in range(count):
        total += chances[k]
        are_positive &= chances[k] > 0
    if are_positive and -1e-6 < total - 1 < 1e-6:
        return 0
    given = [chances[k] for k in range(count)]
    refuse(
        "chance",
        f"gave the chances {shortened(given)}, whose sum is {total:.7g}: each must be above "
        "0, and they must sum to 1",
    )


cdef str shortened(list numbers):
    shown = ", ".join([f"{number:.8g}" for number in numbers[:SHOWN]])
    return f"[{shown}{', ...' * (len(numbers) > SHOWN)}]"
