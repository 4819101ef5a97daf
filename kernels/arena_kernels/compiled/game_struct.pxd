# A game's struct, and the calls through it whose answers are checked cheaply.
from libc.math cimport isfinite
from libc.stdint cimport uint64_t
from libc.string cimport memset

from arena_kernels.headers.arena_game cimport ARENA_MAX_SIGNALS, ARENA_TERMINAL, arena_game

ctypedef uint64_t Word  # states are stored in words, which keeps them aligned


cdef class GameStruct:
    cdef arena_game c
    cdef Py_ssize_t words  # in a state
    cdef object rules, memory, view, token
    cdef object identity  # equal for games whose states mean the same

    cdef str token_of(self, int signal)


cdef object identity_of(rules)
# These raise an ArenaError that says what the function did wrong.
cdef int refuse(str function, str fault) except -1
cdef int refuse_player(const arena_game* game, int player) except -1
cdef int refuse_moves(str function, const int* moves, int count, int limit) except -1
cdef int require_distribution(const double* chances, int count) except -1


cdef inline int checked_player(const arena_game* game, const void* state) except -3:
    cdef int player = game.player(game.rules, state)
    if not ARENA_TERMINAL <= player < game.num_players:
        refuse_player(game, player)
    return player


cdef inline bint ascend(const int* moves, int count, int limit, bint whole) noexcept:
    """Whether there are some, ascending and in range. Unless `whole`, only the ends are read."""
    cdef Py_ssize_t k
    cdef int wrong = 0
    if not (0 < count <= limit and moves[0] >= 0 and moves[count - 1] < limit):
        return False
    for k in range(1, count if whole else 0):
        wrong |= moves[k] <= moves[k - 1]
    return not wrong


cdef inline int checked_legal(
    const arena_game* game, const void* state, int* actions, bint whole
) except -1:
    cdef int count = game.legal(game.rules, state, actions)
    if not ascend(actions, count, game.num_actions, whole):
        refuse_moves("legal", actions, count, game.num_actions)
    return count


cdef inline int checked_chance(
    const arena_game* game, const void* state, int* outcomes, double* chances, bint whole
) except -1:
    if not game.num_outcomes:
        refuse("player", "gave ARENA_CHANCE, but num_outcomes is 0")
    cdef int count = game.chance(game.rules, state, outcomes, chances)
    if not ascend(outcomes, count, game.num_outcomes, whole):
        refuse_moves("chance", outcomes, count, game.num_outcomes)
    if whole:
        require_distribution(chances, count)
    return count


cdef inline int checked_returns(const arena_game* game, const void* state, double* out) except -1:
    cdef Py_ssize_t seat
    memset(out, 0, game.num_players * sizeof(double))
    game.returns(game.rules, state, out)
    for seat in range(game.num_players):
        if not isfinite(out[seat]):
            refuse("returns", f"gave {out[seat]} for seat {seat}: it must give finite numbers")
    return 0


cdef inline int checked_signals(
    const arena_game* game, const void* state, int move, int seat, int* out
) except -1:
    cdef int count = game.signals(game.rules, state, move, seat, out)
    if not 0 <= count <= ARENA_MAX_SIGNALS:
        refuse("signals", f"gave a count of {count}: it must be 0 to {<int>ARENA_MAX_SIGNALS}")
    return count
