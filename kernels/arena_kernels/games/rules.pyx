"""How the built-in games fill the struct of `arena_game.h`."""
from arena_kernels.headers cimport arena_game as c


cdef class Rules:
    """The default methods describe a game whose initial state is terminal."""

    def __cinit__(self, *parameters, **named):
        self.identity = type(self), parameters, named

    def fill(self, bytearray memory not None):
        """The struct gets the subclass's own methods, and `self` as their first argument."""
        cdef c.arena_game* game = c.arena_game_in(memory)
        game.num_players, game.num_actions = self.num_players, self.num_actions
        game.num_outcomes, game.num_features = self.num_outcomes, self.num_features
        game.state_size, game.rules = self.state_size, <void*>self
        game.start = <c.arena_start>self.start
        game.player = <c.arena_player>self.player
        game.legal = <c.arena_legal>self.legal
        game.chance = <c.arena_chance>self.chance
        game.apply = <c.arena_apply>self.apply
        game.returns = <c.arena_returns>self.returns
        game.signals = <c.arena_signals>self.signals
        game.censor = <c.arena_censor>self.censor
        game.determinize = <c.arena_determinize>self.determinize
        game.features = <c.arena_features>self.features
        game.view = <c.arena_view>self.view
        game.token = <c.arena_token>self.token

    cdef void start(self, void* state) noexcept nogil:
        pass

    cdef int player(self, const void* state) noexcept nogil:
        return TERMINAL

    cdef int legal(self, const void* state, int* actions) noexcept nogil:
        return 0

    cdef int chance(self, const void* state, int* outcomes, double* chances) noexcept nogil:
        return 0

    cdef void apply(self, void* state, int move) noexcept nogil:
        pass

    cdef void returns(self, const void* state, double* out) noexcept nogil:
        pass

    cdef int signals(self, const void* state, int move, int seat, int* out) noexcept nogil:
        return 0

    cdef void censor(self, void* state, int seat) noexcept nogil:
        pass

    cdef void determinize(self, void* state, int seat, uint64_t* stream) noexcept nogil:
        pass

    cdef void features(self, const void* state, int seat, float* out) noexcept nogil:
        pass

    cdef object view(self, const void* state, int seat):
        return None

    cdef str token(self, int signal):
        return str(signal)
