"""The interface that a large game implements. `factorisation.pxd` states the contract."""


cdef class Factorisation:
    """On its own, a game with no seats."""

    def __cinit__(self, *arguments):
        self.num_infosets, self.num_slots = 0, 1

    cdef int build(self) except -1:
        self.seat_parts, self.part_infosets, self.part_slots = [0], [0], [1]

    cdef void end_part(self, Py_ssize_t infosets, Py_ssize_t slots) noexcept:
        """Add a part of this size."""
        self.part_infosets.push_back(self.part_infosets.back() + infosets)
        self.part_slots.push_back(self.part_slots.back() + slots)

    cdef void describe(
        self, int seat, Py_ssize_t part, uint16_t* kinds, int* parents
    ) noexcept nogil:
        pass

    cdef void summarise(
        self, int seat, Py_ssize_t part, const double* reach, double* summary, double* scratch
    ) noexcept nogil:
        pass

    cdef double multiply(
        self, int seat, Py_ssize_t part, const double* reach, double* values, double* scratch
    ) noexcept nogil:
        return 0

    cdef void state_of(self, Py_ssize_t infoset, void* state) noexcept nogil:
        pass

    cdef int signals_of(self, const void* state, int* out) noexcept nogil:
        return 0

    cdef Py_ssize_t first_slot(self, const void* state) noexcept nogil:
        return 0
