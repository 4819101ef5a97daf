from libc.stdint cimport int8_t, uint64_t

from arena_kernels.games.rules cimport Rules

ctypedef uint64_t Cards  # 16 bits for each suit, with one for each rank

cdef enum:
    FOLD, CALL, RAISE

cdef enum:
    MAX_RAISES = 3
    BET = 100  # the big blind, and every raise

cdef struct Hand:
    Cards holes[2]
    Cards board
    # A round is a call or not, then some raises, and then the call or the fold that ends it.
    int8_t opened_with_call[2]
    int8_t raises[2]
    int8_t dealt, round, player, folder  # the folder is a seat, or -1


cdef class FlopHoldemRules(Rules):
    cdef int ranks, suits

    cdef Cards card(self, int number) noexcept nogil
    cdef int card_signals(self, Cards cards, int* out) noexcept nogil
    cdef int numbers(self, Cards cards, int* out) noexcept nogil
    cdef tuple listed(self, Cards cards)


# Relabel the suits in the order of what `first` has of each, and then of what `second` has.
cdef void canonicalise(Cards* first, Cards* second) noexcept nogil
# Higher for the better five-card hand.
cdef int strength(Cards cards) noexcept nogil
# Write a round's actions so far, less the last of a finished one, and return how many.
cdef int round_actions(const Hand* hand, int round, int* out) noexcept nogil
