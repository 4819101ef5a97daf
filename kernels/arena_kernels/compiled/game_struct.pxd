# A game's struct, and the calls through it whose answers are checked. The checks run at every
# move, so they are the cheap ones: those that keep a wrong answer out of other memory.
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
# Each of these raises an ArenaError that says what the function did wrong.
cdef int refuse(str function, str fault) except -1
cdef int refuse_player(const arena_game* game, int player) except -1
cdef int refuse_moves(str function, const int* moves, int count, int limit) except -1
cdef int refuse_chances(const double* chances, int count) except -1


cdef inline int checked_player(const arena_game* game, const void* state) except -3:
    cdef int player = game.player(game.rules, state)
    if not ARENA_TERMINAL <= player < game.num_players:
        refuse_player(game, player)
    return player


cdef inline bint ascend(const int* moves, int count, int limit) noexcept:
    """Whether there are some, in ascending order and within range. The loop has no branch."""
    cdef Py_ssize_t k
    cdef int wrong = 0
    if not 0 < count <= limit:
        return False
    for k in range(1, count):
        wrong |= moves[k] <= moves[k - 1]
    return not wrong and moves[0] >= 0 and moves[count - 1] < limit


cdef inline int checked_legal(const arena_game* game, const void* state, int* actions) except -1:
    cdef int count = game.legal(game.rules, state, actions)
    if not ascend(actions, count, game.num_actions):
        refuse_moves("legal", actions, count, game.num_actions)
    return count


cdef extern from *:
    """
    #include <string.h>
    // Four sums, so that no addition waits for the last. A chance of 0 or less sets a sign bit.
    static inline int arena_is_distribution(const double* chances, int count) {
        double sums[4] = {0, 0, 0, 0};
        long long signs[4] = {0, 0, 0, 0}, bits;
        int k = 0, j;
        for (; k + 4 <= count; k += 4)
            for (j = 0; j < 4; j++) {
                memcpy(&bits, chances + k + j, 8);
                sums[j] += chances[k + j], signs[j] |= bits | (bits - 1);
            }
        for (; k < count; k++) {
            memcpy(&bits, chances + k, 8);
            sums[0] += chances[k], signs[0] |= bits | (bits - 1);
        }
        double excess = (sums[0] + sums[1]) + (sums[2] + sums[3]) - 1;
        return (signs[0] | signs[1] | signs[2] | signs[3]) >= 0 && -1e-6 < excess && excess < 1e-6;
    }
    """
    bint arena_is_distribution(const double* chances, int count) noexcept nogil


cdef inline int checked_chance(
    const arena_game* game, const void* state, int* outcomes, double* chances
) except -1:
    if not game.num_outcomes:
        refuse("player", "gave ARENA_CHANCE, but num_outcomes is 0")
    cdef int count = game.chance(game.rules, state, outcomes, chances)
    if not ascend(outcomes, count, game.num_outcomes):
        refuse_moves("chance", outcomes, count, game.num_outcomes)
    if not arena_is_distribution(chances, count):
        refuse_chances(chances, count)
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
