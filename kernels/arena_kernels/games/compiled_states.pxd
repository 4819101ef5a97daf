from arena_kernels.games.rules cimport Rules


# The censored state behind an observation of a game with these rules, at its own seat's turn. It
# lives as long as the observation does.
cdef const void* state_seen(observation, Rules rules) except NULL
