"""The contracts: games, states, agents, observations, trainers, exact back ends and seeds."""

import time

IMPORTED_AT = time.time()  # code that was edited after this may differ from what is in memory
