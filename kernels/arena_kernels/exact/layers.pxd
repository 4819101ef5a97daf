# The passes over a seat's information sets, a layer at a time.
#
# A layer holds information sets of one depth with one number of actions, so its loops have no
# branches and no dependencies. Slots are renumbered: action a of a layer's k-th information set
# is `first + a * size + k`. A strategy holds each slot's probability at its information set, and a
# (realization) plan the product of the seat's own probabilities on the way there.

cdef struct Layer:
    Py_ssize_t first, size, actions
    const int* parents  # [size] the slot that leads to each


cdef inline double positive(double value) noexcept nogil:
    return value if value > 0 else 0


cdef inline void realise(
    Layer layer, const double* strategy, double* plan, double* reach
) noexcept nogil:
    """Strategy to plan. `reach`, like `totals`, `floors` and `means` below, is [size] scratch."""
    cdef Py_ssize_t k, action, slot
    for k in range(layer.size):
        reach[k] = plan[layer.parents[k]]
    for action in range(layer.actions):
        slot = layer.first + action * layer.size
        for k in range(layer.size):
            plan[slot + k] = reach[k] * strategy[slot + k]


cdef inline void match_regrets(
    Layer layer, const double* regrets, double* strategy, double* totals, double* floors
) noexcept nogil:
    """Regret matching: play in proportion to positive regret, or uniformly where there is none."""
    cdef Py_ssize_t k, action, slot
    cdef double count = layer.actions
    for k in range(layer.size):
        totals[k] = positive(regrets[layer.first + k])
    for action in range(1, layer.actions):
        slot = layer.first + action * layer.size
        for k in range(layer.size):
            totals[k] += positive(regrets[slot + k])
    for k in range(layer.size):
        floors[k] = 0.0 if totals[k] > 0 else 1.0
    for k in range(layer.size):
        totals[k] += count * floors[k]
    for action in range(layer.actions):
        slot = layer.first + action * layer.size
        for k in range(layer.size):
            strategy[slot + k] = positive(regrets[slot + k])
        for k in range(layer.size):
            strategy[slot + k] = (strategy[slot + k] + floors[k]) / totals[k]


cdef inline void add_regrets(
    Layer layer, const double* strategy, double* values, double* regrets, double keep_positive,
    double keep_negative, double* means,
) noexcept nogil:
    """Add and discount the regrets, and add each information set's value to its parent slot."""
    cdef Py_ssize_t k, action, slot
    cdef double regret
    for k in range(layer.size):
        means[k] = strategy[layer.first + k] * values[layer.first + k]
    for action in range(1, layer.actions):
        slot = layer.first + action * layer.size
        for k in range(layer.size):
            means[k] += strategy[slot + k] * values[slot + k]
    for action in range(layer.actions):
        slot = layer.first + action * layer.size
        for k in range(layer.size):
            regret = regrets[slot + k] + (values[slot + k] - means[k])
            regrets[slot + k] = regret * (keep_positive if regret > 0 else keep_negative)
    for k in range(layer.size):
        values[layer.parents[k]] += means[k]


cdef inline void best_respond(Layer layer, double* values, double* response) noexcept nogil:
    """Mark the first best action, and add its value to the parent slot."""
    cdef Py_ssize_t k, slot, best
    for k in range(layer.size):
        best = slot = layer.first + k
        for _ in range(1, layer.actions):
            slot += layer.size
            best = slot if values[slot] > values[best] else best
        response[best] = 1
        values[layer.parents[k]] += values[best]
