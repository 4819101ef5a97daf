"""Games that a value network plays against itself, as samples to fit it to by TD(λ)."""
import numpy as np

from libc.math cimport INFINITY, log
from libc.stdint cimport uint64_t
from libc.string cimport memset
from libcpp.vector cimport vector

from arena_kernels.draws cimport derive, next_uniform
from arena_kernels.games.lost_cities cimport OVER, LostCitiesRules, Position
from arena_kernels.games.lost_cities_values cimport (
    MAX_INPUTS, MAX_TURNS, Evaluator, Habits, Turn, best_of, encode, guess, habits_seen, play,
    stage_of, turns_left)
from arena_kernels.rules cimport CHANCE

from arena_kernels.games.lost_cities_values import INPUTS

cdef enum:
    NOBODY = -1
    MAX_QUIRK = 30  # points

cdef struct Sample:
    Position after  # the turn, and before any card from the deck
    Habits habits
    int seat, left
    bint took
    float best, chosen  # the values of the best turn, and of this one
    float target  # for the network


cdef class SelfPlay:
    """A turn is drawn with odds exp(value / temperature). Other threads run meanwhile.

    The best of several noisy values is too high, which makes every further turn look worth having.
    A `toll` on each card from a pile keeps that from teaching the network to stall.

    In a share of the games, `quirks`, one seat has a dislike of discarding and one of the piles,
    each of a random strength, and gives no samples. The other learns to make use of such habits.
    """

    cdef LostCitiesRules rules
    cdef vector[Sample] samples
    cdef double temperature, decay, toll

    def __cinit__(
        self, Evaluator network not None, Py_ssize_t games, uint64_t seed, *, double temperature,
        double decay, double toll, double quirks,
    ):
        cdef Py_ssize_t game
        cdef uint64_t stream
        cdef int odd
        self.rules = network.rules
        self.temperature, self.decay, self.toll = temperature, decay, toll
        with nogil:
            for game in range(games):
                stream = derive(seed, game)
                odd = game % 2 if next_uniform(&stream) < quirks else NOBODY
                self.add_game(network, &stream, odd)

    cdef int add_game(self, Evaluator network, uint64_t* stream, int odd) except -1 nogil:
        cdef Position at
        cdef Turn[MAX_TURNS] turns
        cdef Sample sample
        cdef Py_ssize_t k, first = self.samples.size()
        cdef int count, deck = self.rules.deck_action
        cdef const Turn* turn
        cdef double discarding = MAX_QUIRK * next_uniform(stream) ** 2
        cdef double taking = MAX_QUIRK * next_uniform(stream)
        memset(&at, 0, sizeof(Position))
        self.rules.start(&at)
        while at.phase != OVER:
            if self.rules.player(&at) == CHANCE:
                self.rules.apply(&at, self.rules.random_card(&at, stream))
                continue
            count = network.turns(&at, turns)
            for k in range(count if at.player == odd else 0):
                turns[k].value -= (
                    discarding * (turns[k].place & 1) + taking * (turns[k].draw > deck)
                )
            sample.best = turns[best_of(turns, count)].value
            turn = self.drawn(turns, count, sample.best, stream)
            sample.seat, sample.left = at.player, turns_left(self.rules, &at)
            sample.habits = habits_seen(self.rules, &at, at.player)
            sample.chosen, sample.took = turn.value, turn.draw > deck
            play(self.rules, &at, turn)
            sample.after = at
            if sample.seat != odd:
                self.samples.push_back(sample)
        self.set_targets(first, self.rules.lead(&at, 0))

    cdef const Turn* drawn(
        self, const Turn* turns, int count, double best, uint64_t* stream
    ) noexcept nogil:
        cdef double score, most = -INFINITY
        cdef int k, chosen = 0
        for k in range(count):
            if turns[k].value > best - 10 * self.temperature:
                score = turns[k].value - self.temperature * log(-log(next_uniform(stream)))
                if score > most:
                    most, chosen = score, k
        return turns + chosen

    cdef void set_targets(self, Py_ssize_t first, int lead) noexcept nogil:
        """Each seat looks ahead to its own next turn, as the other's values rest on another hand.

        It takes the best turn's value there, and a share of the surprise after the one it played.
        After a take it is the whole surprise: takes can cycle, and their values would feed on
        themselves. What the other gave away by exploring is taken off, or both would learn to
        prolong the game.
        """
        cdef float[2] ahead = [lead, -lead]
        cdef Sample* each
        cdef Py_ssize_t k
        cdef double surprise
        for k in reversed(range(first, <Py_ssize_t>self.samples.size())):
            each = &self.samples[k]
            ahead[each.seat] -= self.toll * each.took
            each.target = ahead[each.seat]
            each.target -= guess(self.rules, &each.after, each.seat, each.left, each.took)
            surprise = ahead[each.seat] - each.chosen
            ahead[each.seat] = each.best + (1 if each.took else self.decay) * surprise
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
                        self.rules, &each.after, each.seat, colour, each.left, &each.habits, places,
                        values,
                    )
                    for k in range(count):
                        inputs[row, colour, places[k]] += values[k]
        return np.asarray(inputs), np.asarray(stages).astype(np.int64), np.asarray(targets)
