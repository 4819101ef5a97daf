# A small network's value for each way to play a Lost Cities turn.
from arena_kernels.lost_cities.rules cimport LostCitiesRules, Position

cdef enum:
    MAX_TURNS = 112  # ways to play a turn: 16 to place a card, times 7 to draw
    MAX_INPUTS = 64  # non-zero inputs for one colour
    NO_ACTION = -1
    HABITS = 4
    TURN_VARIANCE = 28  # the variance that a turn adds to the lead, before the network's correction

cdef struct Habits:  # statistics of the opponent's play so far
    float values[HABITS]

cdef struct Turn:
    int place, draw  # actions; either may be NO_ACTION
    float lead, variance  # the mean and the variance of the mover's final lead
    float value  # the utility: the mean, plus a bonus for the probability of winning


cdef class Evaluator:
    cdef readonly LostCitiesRules rules
    cdef const float[:, ::1] first, second, third, fourth, stages, output, holding
    cdef const float[::1] first_bias, second_bias, fourth_bias
    cdef float win  # the points that a win is worth, on top of the lead

    cdef int hidden_units(
        self, const Position* at, int seat, int colour, int left, const Habits* habits,
        int* places, float* values,
    ) noexcept nogil
    cdef void embed(
        self, const Position* at, int seat, int colour, int left, const Habits* habits, float* out
    ) noexcept nogil
    cdef void head(
        self, const float* total, const float* change, int left, bint took, Turn* turn
    ) noexcept nogil
    cdef float utility(self, float lead, float variance) noexcept nogil
    # The odds that the other seat holds each card, if it is unseen, just after `seat`'s turn.
    cdef void odds(
        self, const Position* after, int seat, int left, const Habits* habits, double* out
    ) noexcept nogil
    # Write every way to play the rest of this turn, and return how many. They are valued by what
    # the mover may know, whether or not `at` is censored.
    cdef int turns(self, const Position* at, Turn* out) noexcept nogil


# The turns that are left for both players if all draw from the deck, the present one included.
cdef int turns_left(LostCitiesRules rules, const Position* at) noexcept nogil
cdef Habits habits_seen(LostCitiesRules rules, const Position* at, int seat) noexcept nogil
cdef int stage_of(int left, bint took) noexcept nogil
cdef int encode(
    LostCitiesRules rules, const Position* at, int seat, int colour, int left,
    const Habits* habits, int* places, float* values,
) noexcept nogil
# The lead so far plus a fixed estimate of the rest. The network learns the residual.
cdef float heuristic(
    LostCitiesRules rules, const Position* at, int seat, int left, bint took
) noexcept nogil
cdef int best_of(const Turn* turns, int count) noexcept nogil
# Play a turn, stopping before chance reveals any card from the deck.
cdef void play(LostCitiesRules rules, Position* at, const Turn* turn) noexcept nogil
