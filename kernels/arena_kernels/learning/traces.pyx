"""Sums along the steps of episodes. `following` has each step's next one, or -1."""
import numpy as np


def link(const Py_ssize_t[::1] players not None, Py_ssize_t count):
    """`following`, from the number of each step's player. The numbers are below `count`."""
    cdef Py_ssize_t k
    cdef Py_ssize_t[::1] later = np.full(count, -1, np.intp)
    result = np.empty(players.shape[0], np.intp)
    cdef Py_ssize_t[::1] following = result
    for k in reversed(range(players.shape[0])):
        if not 0 <= players[k] < count:
            raise IndexError(f"there is no player {players[k]}")
        following[k], later[players[k]] = later[players[k]], k
    return result


def traces(
    const float[::1] errors not None, const Py_ssize_t[::1] following not None,
    const float[::1] decays not None,
):
    """Each step's error, plus its following step's result times that step's decay."""
    cdef Py_ssize_t k, later
    check_links(following, errors.shape[0])
    if decays.shape[0] != errors.shape[0]:
        raise ValueError("expected a decay for each step")
    result = np.empty(errors.shape[0], np.float32)
    cdef float[::1] sums = result
    for k in reversed(range(errors.shape[0])):
        later = following[k]
        sums[k] = errors[k] + (decays[later] * sums[later] if later >= 0 else 0)
    return result


def sums_before(const float[::1] values not None, const Py_ssize_t[::1] following not None):
    """For each step, the sum of the values of the steps that lead to it."""
    cdef Py_ssize_t k
    check_links(following, values.shape[0])
    result = np.zeros(values.shape[0], np.float32)
    cdef float[::1] sums = result
    for k in range(values.shape[0]):
        if following[k] >= 0:
            sums[following[k]] = sums[k] + values[k]
    return result


cdef int check_links(const Py_ssize_t[::1] following, Py_ssize_t count) except -1:
    cdef Py_ssize_t k
    if following.shape[0] != count:
        raise ValueError("expected a following step for each step")
    for k in range(count):
        if following[k] != -1 and not k < following[k] < count:
            raise ValueError(f"step {following[k]} cannot follow step {k}")
