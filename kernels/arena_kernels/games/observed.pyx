"""The eager fields of `arena.Observation`, compiled because one is made for every move."""


cdef class Observed:
    cdef public object seat, legal_actions, _num_actions, _source

    def __init__(self, seat, legal_actions, num_actions, source):
        self.seat = seat
        self.legal_actions = legal_actions
        self._num_actions = num_actions
        self._source = source
