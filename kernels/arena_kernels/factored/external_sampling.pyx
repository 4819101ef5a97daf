"""External-sampling Monte Carlo CFR (Lanctot et al. 2009) for two seats, on rules with no tree."""
cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from arena_kernels.draws cimport derive, next_uniform, pick
from arena_kernels.factored.factorisation cimport Factorisation
from arena_kernels.factored.treeplex cimport Treeplex, regret_match
from arena_kernels.games.rules cimport CHANCE, MAX_WORDS, TERMINAL, Rules

cdef enum:
    MAX_MOVES = 64  # in one state


@cython.final
cdef class FactoredSampling:
    """Updates `regrets` and `average` in place, with the draws that it would make on a tree."""

    cdef Factorisation game
    cdef Rules rules
    cdef double[::1] regrets, average
    cdef uint64_t stream
    cdef double floor, weight
    cdef bint linear
    cdef int traverser
    cdef readonly uint64_t steps  # the decisions so far

    def __cinit__(
        self, Treeplex plex not None, double[::1] regrets not None, double[::1] average not None,
        *, bint floor_regrets, bint linear_averaging,
    ):
        self.game, self.rules = plex.game, plex.game.rules
        if self.rules is None or self.rules.num_players != 2:
            raise ValueError("expected the rules of a game with two seats")
        if max(self.rules.num_actions, self.rules.num_outcomes) > MAX_MOVES:
            raise ValueError("a state has too many moves")
        plex.check(regrets)
        plex.check(average)
        self.regrets, self.average = regrets, average
        self.floor, self.linear = 0 if floor_regrets else -INFINITY, linear_averaging

    def run(self, uint64_t seed, uint64_t done, uint64_t count):
        """Iterations done + 1 to done + count, each one traversal for each seat."""
        cdef uint64_t state[MAX_WORDS]
        cdef uint64_t iteration
        cdef int seat
        with nogil:
            for iteration in range(done + 1, done + count + 1):
                self.stream = derive(seed, iteration)
                self.weight = iteration if self.linear else 1
                for seat in range(2):
                    self.traverser = seat
                    memset(state, 0, sizeof(state))
                    self.rules.start(state)
                    self.traverse(state)

    cdef double traverse(self, void* state) noexcept nogil:
        cdef uint64_t child[MAX_WORDS]
        cdef int moves[MAX_MOVES]
        cdef double[MAX_MOVES] chances, values
        cdef Py_ssize_t k, count, slot
        cdef double mean = 0
        cdef int player
        while True:
            player = self.rules.player(state)
            if player == TERMINAL:
                self.rules.returns(state, values)
                return values[self.traverser]
            if player == CHANCE:
                count = self.rules.chance(state, moves, chances)
            else:
                count, slot = self.rules.legal(state, moves), self.game.first_slot(state)
                regret_match(&self.regrets[slot], NULL, count, chances)
                self.steps += count if player == self.traverser else 1
                if player == self.traverser:
                    break
                for k in range(count):
                    self.average[slot + k] += self.weight * chances[k]
            self.rules.apply(state, moves[pick(chances, count, next_uniform(&self.stream))])
        for k in range(count):
            memcpy(child, state, self.rules.state_size)
            self.rules.apply(child, moves[k])
            values[k] = self.traverse(child)
            mean += chances[k] * values[k]
        for k in range(count):
            self.regrets[slot + k] = max(self.regrets[slot + k] + values[k] - mean, self.floor)
        return mean
