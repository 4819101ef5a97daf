# `arena_game.h` for Cython. The header states the contract.
from libc.stdint cimport uint64_t

ctypedef int (*arena_player)(const void*, const void*) noexcept nogil
ctypedef int (*arena_legal)(const void*, const void*, int*) noexcept nogil
ctypedef void (*arena_apply)(const void*, void*, int) noexcept nogil
ctypedef void (*arena_returns)(const void*, const void*, double*) noexcept nogil
ctypedef void (*arena_start)(const void*, void*) noexcept nogil
ctypedef int (*arena_chance)(const void*, const void*, int*, double*) noexcept nogil
ctypedef int (*arena_signals)(const void*, const void*, int, int, int*) noexcept nogil
ctypedef void (*arena_censor)(const void*, void*, int) noexcept nogil
ctypedef void (*arena_determinize)(const void*, void*, int, uint64_t*) noexcept nogil
ctypedef void (*arena_features)(const void*, const void*, int, float*) noexcept nogil
ctypedef object (*arena_view)(const void*, const void*, int)
ctypedef object (*arena_token)(const void*, int)

cdef extern from "arena_game.h" nogil:
    enum:
        ARENA_GAME_VERSION, ARENA_CHANCE, ARENA_TERMINAL
        ARENA_MAX_PLAYERS, ARENA_MAX_COUNT, ARENA_MAX_STATE_SIZE, ARENA_MAX_SIGNALS
        ARENA_RULES_SIZE

    ctypedef struct arena_game:
        int version, num_players, num_actions, num_outcomes, num_features, state_size
        void* rules
        arena_player player
        arena_legal legal
        arena_apply apply
        arena_returns returns
        arena_start start
        arena_chance chance
        arena_signals signals
        arena_censor censor
        arena_determinize determinize
        arena_features features
        arena_view view
        arena_token token

    double arena_uniform(uint64_t* stream)
    int arena_below(uint64_t* stream, int limit)


cdef inline arena_game* arena_game_in(bytearray memory) except NULL:
    """The struct in the argument of a `fill` method, with its version set."""
    if len(memory) < <Py_ssize_t>sizeof(arena_game):
        raise ValueError("this memory is too small for an arena_game")
    cdef arena_game* game = <arena_game*><char*>memory
    game.version = ARENA_GAME_VERSION
    return game
