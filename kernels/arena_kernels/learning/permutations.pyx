"""Turn observations to a canonical form under a game's symmetries, and turn outputs back.

The canonical form is the image with the highest key. That is a hash of the features, in which the
first places weigh most, so that similar observations are turned alike. Stored networks depend on
it. Several permutations may give that image: they are its *ties*, as the bits of a number.
"""
import numpy as np

cimport cython
from cython.parallel cimport prange
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from arena_kernels.bits cimport count_bits, lowest_bit
from arena_kernels.draws cimport derive
from arena_kernels.learning.products cimport prefetch
from arena_kernels.learning.threads cimport parts_for

from arena_kernels.errors import ArenaError

cdef enum:
    MOST = 64  # permutations
    LEADING = 24  # places that are ordered in the key
    ONE = 0x3F800000  # the bits of 1.0
    LEAST_ROWS = 64  # for a thread
    AHEAD = 4  # rows that are fetched in advance


def forward_pass(layers, Permutations permutations, features, rows=None):
    """The outputs for `features[rows]`, and a map from a gradient in them to one in the layers'.

    `layers(features, rows)` is a network's own pass. `permutations` may be None.
    """
    features = np.ascontiguousarray(features, np.float32)
    rows = None if rows is None else np.ascontiguousarray(rows, np.intp)
    if permutations is None:
        return layers(features, rows), np.asarray
    canonical, ties = permutations.canonical(features, rows)
    outputs = permutations.moved(layers(canonical, None), ties, True)
    return outputs, lambda gradients: permutations.moved(gradients, ties, False)


@cython.final
cdef class Permutations:
    """Each pair has the place to which each feature goes, and the one to which each action goes."""

    cdef const int[:, ::1] places  # [permutation, feature]: where it goes
    cdef const int[:, ::1] targets  # [permutation, output]: where it goes
    cdef const uint64_t[:, ::1] terms  # [feature, permutation]: what a 1 there adds to the key

    def __cinit__(self, pairs, int features, int actions, int views):
        cdef int k
        group = {(*own, *[features + each for each in moved]) for own, moved in pairs}
        places = list(range(features + actions))
        if not 0 < len(pairs) <= MOST or any([
            len(own) != features or len(moved) != actions for own, moved in pairs
        ]) or any([sorted(each) != places or max(each[:features]) >= features for each in group]):
            raise ArenaError(
                f"a game's permutations must be 1 to {MOST} pairs, each an order of its "
                f"{features} features and an order of its {actions} actions"
            )
        table = np.array(sorted(group))
        if set(map(tuple, table[:, table].reshape(-1, len(places)).tolist())) != group:
            raise ArenaError(
                "a game's permutations must include the identity, and any two applied in turn"
            )
        own = np.hstack([table[:, :features] + k * features for k in range(views)])
        terms = [derive(0, k) >> 32 for k in range(own.shape[1])]
        for k in range(min(len(terms), LEADING)):
            terms[k] += <uint64_t>1 << 62 - k
        self.places, self.terms = own.astype(np.intc), np.array(terms, np.uint64)[own].T.copy()
        self.targets = np.c_[table[:, features:] - features, [actions] * len(table)].astype(np.intc)

    def __deepcopy__(self, memo):
        return self

    cdef tuple canonical(self, const float[:, ::1] features, rows):
        """The canonical forms of the features, or of `features[rows]`, and their ties."""
        cdef const Py_ssize_t[::1] chosen = np.arange(features.shape[0]) if rows is None else rows
        cdef Py_ssize_t k, count = chosen.shape[0], width = self.places.shape[1]
        cdef int parts = parts_for(count, LEAST_ROWS)
        if features.shape[1] != width:
            raise ValueError(f"expected {width} features, not {features.shape[1]}")
        for k in range(count):
            if not 0 <= chosen[k] < features.shape[0]:
                raise IndexError(f"there is no row {chosen[k]} of features")
        result = np.empty((count, width), np.float32), np.empty(count, np.uint64)
        cdef float[:, ::1] out = result[0]
        cdef uint64_t[::1] ties = result[1]
        for k in prange(count, nogil=True, num_threads=parts, schedule="static"):
            if k + AHEAD < count:
                prefetch(&features[chosen[k + AHEAD], 0], min(width * 4, 4096))
            ties[k] = self.turn(<uint32_t*>&features[chosen[k], 0], <uint32_t*>&out[k, 0])
        return result

    cdef uint64_t turn(self, const uint32_t* row, uint32_t* out) noexcept nogil:
        """Features are read as bits. Most are zero, so the others are listed first, in `out`."""
        cdef Py_ssize_t k, each, count = 0, best = 0, size = self.places.shape[0]
        cdef Py_ssize_t width = self.places.shape[1]
        cdef uint64_t keys[MOST]
        cdef uint32_t listed[MOST]
        cdef uint64_t factor, ties = 0
        cdef const uint64_t* terms
        for k in range(width):
            out[count] = k
            count += row[k] != 0
        memset(keys, 0, size * sizeof(uint64_t))
        for k in range(count):
            factor, terms = 2 * <uint64_t>(row[out[k]] ^ ONE) + 1, &self.terms[out[k], 0]
            for each in range(size):
                keys[each] += factor * terms[each]
        for each in range(size):
            best = each if keys[each] > keys[best] else best
        for each in range(size):
            ties |= <uint64_t>(keys[each] == keys[best]) << each
        memcpy(listed, out, min(count, <Py_ssize_t>MOST) * sizeof(uint32_t))
        memset(out, 0, width * sizeof(float))
        for k in range(count if count <= MOST else width):
            each = listed[k] if count <= MOST else k
            out[self.places[best, each]] = row[each]
        return ties

    cdef object moved(self, const float[:, ::1] given, const uint64_t[::1] ties, bint back):
        """Turn canonical outputs `back`, as the mean over the ties, or turn their gradient."""
        cdef Py_ssize_t row, k, width = self.targets.shape[1]
        cdef const int* targets
        cdef uint64_t left
        cdef float share
        if given.shape[0] != ties.shape[0] or given.shape[1] != width:
            raise ValueError("the outputs do not fit the observations")
        result = np.zeros((given.shape[0], width), np.float32)
        cdef float[:, ::1] out = result
        for row in range(given.shape[0]):
            left = ties[row]
            share = <float>1 / count_bits(left)
            while left:
                targets, left = &self.targets[lowest_bit(left), 0], left & left - 1
                for k in range(width):
                    if back:
                        out[row, k] += share * given[row, targets[k]]
                    else:
                        out[row, targets[k]] += share * given[row, k]
        return result
