# A whole game in flat arrays, in two forms that share one numbering of slots.
#
# A slot is an (information set, legal action) pair, and so also the sequence of a seat's own moves
# that ends there. Slot 0 is the empty sequence. Information sets are ordered by seat, and then by
# first visit in a depth-first walk, so a parent comes before its children.

cdef struct Node:
    int player  # a seat, CHANCE or TERMINAL
    int count  # the number of children
    int first  # the first child; the rest follow it
    int index  # a seat's first slot, chance's first entry, or a row of `payoffs`


cdef class FlatTree:
    cdef dict frozen  # the arrays that the pointers below point into
    cdef readonly object sources
    cdef readonly int num_players
    cdef readonly Py_ssize_t num_slots

    # The node table, for sampling. The root is node 0.
    cdef const Node* nodes
    cdef const double* chances
    cdef const int* outcomes
    cdef const double* payoffs  # [terminal, seat]
    cdef readonly int depth, max_children

    # The sequence form (von Stengel 1996), for solving.
    cdef const int* seat_starts  # a seat's information sets are seat_starts[s]..seat_starts[s + 1]
    cdef const int* starts  # and an information set's slots starts[i]..starts[i + 1]
    cdef const int* parents  # the slot that leads to each information set
    cdef const int* actions  # of each slot

    cdef int check(self, const double[::1] per_slot) except -1
