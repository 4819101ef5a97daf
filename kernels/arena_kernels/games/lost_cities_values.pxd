# A small network's value for each way to play a Lost Cities turn.
from arena_kernels.games.lost_cities cimport LostCitiesRules, Position

cdef enum:
    MAX_TURNS = 112  # ways to play one: 16 to place a card, times 7 to draw
    MAX_INPUTS = 64  # of a colour's, that are not 0
    NO_ACTION = -1
    HABITS = 4

cdef struct Habits:
    float values[HABITS]

cdef struct Turn:
    int place, draw  # actions; either may be NO_ACTION
    float value  # the mover's expected final lead


cdef class Evaluator:
    cdef readonly LostCitiesRules rules
    cdef const float[:, ::1] first, second, third, stages
    cdef const float[::1] first_bias, second_bias, output

    cdef void embed(
        self, const Position* at, int seat, int colour, int left, const Habits* habits, float* out
    ) noexcept nogil
    cdef float head(self, const float* total, const float* change, int stage) noexcept nogil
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
# The part of a value that is not the network's.
cdef float guess(
    LostCitiesRules rules, const Position* at, int seat, int left, bint took
) noexcept nogil
cdef int best_of(const Turn* turns, int count) noexcept nogil
# Play a turn, up to the card that the deck gives.
cdef void play(LostCitiesRules rules, Position* at, const Turn* turn) noexcept nogil
