# What a game supplies in order to be solved without a list of its histories: each seat's
# information sets, and the product of its payoff matrix with the others' reach probabilities.
#
# Information sets and slots are numbered as in `flat_tree.pxd`, and are cut into consecutive parts.
# A seat's first part is its trunk. Every parent slot is in its own part, in the trunk, or 0, so the
# other parts can be worked on in any order, and on any thread.
from libc.stdint cimport uint16_t
from libcpp.vector cimport vector

from arena_kernels.games.rules cimport Rules

cdef enum:
    MAX_HISTORY = 128  # signals in a key


cdef class Factorisation:
    # The constructor sets these. It must be quick, so that a game can be refused for its size.
    cdef readonly Rules rules
    cdef readonly object num_infosets, num_slots

    # `build` sets the rest.
    cdef vector[Py_ssize_t] seat_parts  # a seat's parts are seat_parts[s]..seat_parts[s + 1]
    cdef vector[Py_ssize_t] part_infosets, part_slots  # where each part starts, and the last ends
    cdef vector[int] widths  # the number of legal actions, for each kind of information set
    cdef Py_ssize_t scratch_size  # the numbers that `summarise` and `multiply` may use
    cdef Py_ssize_t summary_size  # if not 0, `multiply` gets a summary in place of the reach
    cdef object legal  # [kind, action]

    cdef int build(self) except -1
    cdef void end_part(self, Py_ssize_t infosets, Py_ssize_t slots) noexcept
    # Write the kind and the parent slot of each of a part's information sets, by their numbers.
    cdef void describe(
        self, int seat, Py_ssize_t part, uint16_t* kinds, int* parents
    ) noexcept nogil
    # Write a part's share of the summary of a seat's reach, which starts as zeros. No two parts
    # write to one place.
    cdef void summarise(
        self, int seat, Py_ssize_t part, const double* reach, double* summary, double* scratch
    ) noexcept nogil
    # Add to each of a part's slots the seat's payoffs in the games that it ends with that slot,
    # weighted by chance and by the others' `reach`. `part` counts from the seat's trunk, and both
    # arrays are indexed by slot. Returns the same sum for the games in which the seat never moves.
    cdef double multiply(
        self, int seat, Py_ssize_t part, const double* reach, double* values, double* scratch
    ) noexcept nogil

    # Write an information set's censored state into zeroed memory.
    cdef void state_of(self, Py_ssize_t infoset, void* state) noexcept nogil
    # All the signals so far of the seat to act in a censored state.
    cdef int signals_of(self, const void* state, int* out) noexcept nogil
    # Of the seat to act. The state may be censored or not.
    cdef Py_ssize_t first_slot(self, const void* state) noexcept nogil
