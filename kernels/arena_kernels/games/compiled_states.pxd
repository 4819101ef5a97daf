from arena_kernels.games.rules cimport Rules

cdef enum:
    MAX_WORDS = 32  # of 64 bits, in a state


# The censored state behind an observation of a game with these rules, at its own seat's turn. It
# lives as long as the observation does.
cdef const void* state_seen(observation, Rules rules) except NULL
# The observation of the seat to act in a censored state, after these signals.
cdef object observation_of(
    Rules rules, observation_type, const void* state, const int* signals, Py_ssize_t count
)
