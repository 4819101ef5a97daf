"""Games that a value network plays against itself, as samples to fit it to by TD(λ)."""
import numpy as np

from libc.math cimport INFINITY, log
from libc.stdint cimport uint64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from arena_kernels.draws cimport derive, next_uniform
from arena_kernels.games.lost_cities cimport OVER, LostCitiesRules, Position
from arena_kernels.games.lost_cities_values cimport (
    MAX_INPUTS, MAX_TURNS, Evaluator, Turn, best_of, encode, guess, play, stage_of, turns_left)
from arena_kernels.rules cimport CHANCE

from arena_kernels.games.lost_cities_values import INPUTS

cdef struct Sample:
    Position after  # the turn, and before any card from the deck
    int seat, left
    bint took
    float best, chosen  # the values of the best turn, and of this one
    float target  # for the network


cdef class SelfPlay:
    """A turn is drawn with odds exp(value / temperature). Other threads run meanwhile.

    The best of several noisy values is too high, which makes every further turn look worth having.
    A `toll` on each card from a pile keeps that from teaching the network to stall.
    """

    cdef LostCitiesRules rules
    cdef vector[Sample] samples

    def __cinit__(
        self, Evaluator network not None, Py_ssize_t games, uint64_t seed, double temperature,
        double decay, double toll,
    ):
        cdef Py_ssize_t game
        self.rules = network.rules
        with nogil:
            for game in range(games):
                self.add_game(network, derive(seed, game), temperature, decay, toll)

    cdef int add_game(
        self, Evaluator network, uint64_t stream, double temperature, double decay, double toll
    ) except -1 nogil:
        cdef Position at
        cdef Turn[MAX_TURNS] turns
        cdef Sample sample
        cdef Py_ssize_t k, first = self.samples.size()
        cdef int count, chosen = 0
        cdef double score, most, surprise
        memset(&at, 0, sizeof(Position))
        self.rules.start(&at)
        while at.phase != OVER:
            if self.rules.player(&at) == CHANCE:
                self.rules.apply(&at, self.rules.random_card(&at, &stream))
                continue
            count, most = network.turns(&at, turns), -INFINITY
            sample.best = turns[best_of(turns, count)].value
            chosen = 0
            for k in range(count):
                if turns[k].value > sample.best - 10 * temperature:
                    score = turns[k].value - temperature * log(-log(next_uniform(&stream)))
                    if score > most:
                        most, chosen = score, k
            sample.seat, sample.left = at.player, turns_left(self.rules, &at)
            sample.chosen = turns[chosen].value
            sample.took = turns[chosen].draw > self.rules.deck_action
            play(self.rules, &at, &turns[chosen])
            sample.after = at
            self.samples.push_back(sample)

        # Each seat looks ahead to its own next turn, as the other's values rest on another hand. It
        # takes the best turn's value there, and a share of the surprise after the one it played.
        # After a take it is the whole surprise: takes can cycle, and their values would feed on
        # themselves without limit. What the other gave away by exploring is taken off too, or
        # both would learn to prolong the game.
        cdef float[2] ahead = [self.rules.lead(&at, 0), self.rules.lead(&at, 1)]
        cdef Sample* each
        for k in reversed(range(first, <Py_ssize_t>self.samples.size())):
            each = &self.samples[k]
            ahead[each.seat] -= toll * each.took
            each.target = ahead[each.seat] - guess(
                self.rules, &each.after, each.seat, each.left, each.took
            )
            surprise = ahead[each.seat] - each.chosen
            ahead[each.seat] = each.best + (1 if each.took else decay) * surprise
            ahead[1 - each.seat] -= each.best - each.chosen

    def __len__(self):
        return self.samples.size()

    def batch(self, const Py_ssize_t[::1] numbers not None):
        """The inputs [B, colours, INPUTS], the stages [B], and the targets [B] in points."""
        cdef float[:, :, ::1] inputs = np.zeros((len(numbers), self.rules.colours, INPUTS), "f4")
        cdef long long[::1] stages = np.empty(len(numbers), np.longlong)
        cdef float[::1] targets = np.empty(len(numbers), "f4")
        cdef int[MAX_INPUTS] places
        cdef float[MAX_INPUTS] values
        cdef Py_ssize_t row, k
        cdef int colour, count
        cdef const Sample* each
        with nogil:
            for row in range(numbers.shape[0]):
                each = &self.samples.at(numbers[row])
                stages[row], targets[row] = stage_of(each.left, each.took), each.target
                for colour in range(self.rules.colours):
                    count = encode(
                        self.rules, &each.after, each.seat, colour, each.left, places, values
                    )
                    for k in range(count):
                        inputs[row, colour, places[k]] += values[k]
        return np.asarray(inputs), np.asarray(stages).astype(np.int64), np.asarray(targets)
