"""The trainers' losses, with their gradients in a network's outputs.

A loss holds N samples, as arrays by name. Each has a `legal` mask [N, A] and may have a `weight`.
With a `value`, the last output's squared error against it is added, times `value_weight`.
"""
import numpy as np

from cython.parallel cimport prange
from libc.math cimport expf
from libc.string cimport memset
from libcpp.vector cimport vector

from arena_kernels.arrays cimport address_of
from arena_kernels.learning.masks cimport list_legal, softmax
from arena_kernels.learning.products cimport prefetch
from arena_kernels.learning.threads cimport parts_for, start_of

cdef enum:
    LEAST_ROWS = 32  # for a thread
    AHEAD = 6  # samples that are fetched in advance


cdef struct Sample:
    Py_ssize_t number
    const float* outputs  # [A + 1]
    const int* legal
    int count  # of legal actions


cdef class Loss:
    cdef Py_ssize_t size, width
    cdef const unsigned char* legal
    cdef const double* weights
    cdef const Py_ssize_t* actions
    cdef const float* values
    cdef float value_weight
    cdef dict samples
    cdef list arrays
    cdef vector[size_t] starts, steps  # of the arrays, in bytes

    def __cinit__(self, dict samples not None, *, value_weight=1, **others):
        self.samples, self.arrays, self.value_weight = samples, [], value_weight
        self.size, self.width = samples["legal"].shape
        self.legal = <unsigned char*>self.hold("legal", np.bool_, (self.width,))
        if "weight" in samples:
            self.weights = <double*>self.hold("weight", np.float64, ())
        if "action" in samples:
            self.actions = <Py_ssize_t*>self.hold("action", np.intp, ())
        if "value" in samples:
            self.values = self.floats("value")

    cdef void* hold(self, str name, dtype, tuple shape) except? NULL:
        array = np.asarray(self.samples[name], dtype, copy=False)
        if array.shape != (self.size, *shape):
            raise ValueError(f"{name} must have the shape {(self.size, *shape)}, not {array.shape}")
        self.arrays.append(array)
        self.starts.push_back(<size_t>address_of(array, False))
        self.steps.push_back(array.strides[0])
        return <void*>self.starts.back()

    cdef float* floats(self, str name, tuple shape=()) except? NULL:
        return <float*>self.hold(name, np.float32, shape)

    cdef float of(self, Sample sample, float* gradient) noexcept nogil:
        """Return the loss, and write its gradient at the legal actions."""
        return 0

    def __call__(
        self, const float[:, ::1] outputs not None, const Py_ssize_t[::1] chosen not None,
        const Py_ssize_t[::1] places=None,
    ):
        """The weighted mean loss of the `chosen` samples, and its gradient in `outputs`.

        Those have a row for each chosen sample, or else `places` says which row is whose.
        """
        cdef Py_ssize_t k, count = chosen.shape[0], room = self.width + 17
        cdef bint placed = places is not None
        cdef int part, parts = 1 if placed else parts_for(count, LEAST_ROWS)
        cdef vector[int] lists = vector[int](parts * room)
        cdef vector[float] rows = vector[float](parts * room)
        cdef vector[double] sums = vector[double](parts)
        cdef double total = 0
        if outputs.shape[1] != self.width + 1 or count != (len(places) if placed else len(outputs)):
            raise ValueError("the outputs do not fit the samples")
        for k in range(count):
            if not 0 <= chosen[k] < self.size or placed and not 0 <= places[k] < outputs.shape[0]:
                raise IndexError(f"there is no sample {chosen[k]}, or no outputs for it")
            if self.actions and not 0 <= self.actions[chosen[k]] < self.width:
                raise IndexError(f"there is no action {self.actions[chosen[k]]}")
            total += self.weights[chosen[k]] if self.weights else 1
        gradients = (np.zeros if placed else np.empty)((len(outputs), self.width + 1), np.float32)
        cdef float[:, ::1] out = gradients
        for part in prange(parts, nogil=True, num_threads=parts, schedule="static"):
            sums[part] = self.add(
                start_of(part, parts, count), start_of(part + 1, parts, count), &chosen[0],
                <Py_ssize_t*>&places[0] if placed else NULL, &outputs[0, 0], 1 / total,
                &lists[part * room], &rows[part * room], &out[0, 0],
            )
        return sum(sums), gradients

    cdef double add(
        self, Py_ssize_t first, Py_ssize_t end, const Py_ssize_t* chosen, const Py_ssize_t* places,
        const float* outputs, double share, int* legal, float* own, float* gradients,
    ) noexcept nogil:
        cdef Py_ssize_t k, j, number, place, width = self.width
        cdef double total = 0
        cdef float weight, error
        cdef int count
        for k in range(first, end):
            for j in range(<Py_ssize_t>self.starts.size() if k + AHEAD < end else 0):
                prefetch(<void*>(self.starts[j] + chosen[k + AHEAD] * self.steps[j]), self.steps[j])
            number, place = chosen[k], (places[k] if places else k) * (width + 1)
            count = list_legal(self.legal + number * width, width, legal)
            weight = share * self.weights[number] if self.weights else share
            error = outputs[place + width] - self.values[number] if self.values else 0
            own[width] = 2 * self.value_weight * error
            total += weight * self.value_weight * error * error
            total += weight * self.of(Sample(number, outputs + place, legal, count), own)
            if not places:
                memset(gradients + place, 0, (width + 1) * sizeof(float))
            legal[count] = width
            for j in range(count + 1):
                gradients[place + legal[j]] += weight * own[legal[j]]
        return total


cdef class SquaredError(Loss):
    """Of the legal actions' outputs, against `target` [N, A]."""

    cdef const float* targets

    def __cinit__(self, samples, **others):
        self.targets = self.floats("target", (self.width,))

    cdef float of(self, Sample sample, float* gradient) noexcept nogil:
        cdef const float* target = self.targets + sample.number * self.width
        cdef float error, total = 0
        cdef int k
        for k in range(sample.count):
            error = sample.outputs[sample.legal[k]] - target[sample.legal[k]]
            gradient[sample.legal[k]] = 2 * error
            total += error * error
        return total


cdef class ActionError(Loss):
    """The squared error of the value of each sample's `action`, against its `target` [N].

    An action's value is its own output plus the last one, which is the state's. If the samples
    have a `value` for that, the target is for the action's output alone.
    """

    cdef const float* targets

    def __cinit__(self, samples, **others):
        self.actions = <Py_ssize_t*>self.hold("action", np.intp, ())
        self.targets = self.floats("target")

    cdef float of(self, Sample sample, float* gradient) noexcept nogil:
        cdef Py_ssize_t k, action = self.actions[sample.number]
        cdef float state = 0 if self.values else sample.outputs[self.width]
        cdef float error = sample.outputs[action] + state - self.targets[sample.number]
        for k in range(sample.count):
            gradient[sample.legal[k]] = 0
        gradient[action] = 2 * error
        if not self.values:
            gradient[self.width] = 2 * error
        return error * error


cdef class CrossEntropy(Loss):
    """Of the softmax, against each sample's `action`, or else its distribution `target` [N, A]."""

    cdef const float* targets

    def __cinit__(self, samples, **others):
        if not self.actions:
            self.targets = self.floats("target", (self.width,))

    cdef float of(self, Sample sample, float* gradient) noexcept nogil:
        cdef float target, total = 0
        cdef float offset = softmax(sample.outputs, sample.legal, sample.count, gradient)
        cdef int k
        if self.actions:
            gradient[self.actions[sample.number]] -= 1
            return offset - sample.outputs[self.actions[sample.number]]
        for k in range(sample.count):
            target = self.targets[sample.number * self.width + sample.legal[k]]
            gradient[sample.legal[k]] -= target
            total += target * (offset - sample.outputs[sample.legal[k]])
        return total


cdef class PpoLoss(Loss):
    """PPO's clipped objective, and the divergences that regularise the policy.

    A sample has an `action`, its `advantage`, and the log probabilities [N, A + 1] of the policy
    that acted, as `outputs`. The `entropy` is relative to those of `magnet`, if there is one.
    `proximal` weighs the divergence from `outputs`, and `barrier` the bonus for the legal actions'
    mean log probability.
    """

    cdef const float* logs
    cdef const float* magnet
    cdef const float* advantages
    cdef float clip, entropy, barrier, proximal

    def __cinit__(self, samples, *, clip, value_weight, entropy, barrier, proximal):
        self.actions = <Py_ssize_t*>self.hold("action", np.intp, ())
        self.logs = self.floats("outputs", (self.width + 1,))
        if "magnet" in samples:
            self.magnet = self.floats("magnet", (self.width + 1,))
        self.advantages = self.floats("advantage")
        self.clip, self.entropy, self.barrier, self.proximal = clip, entropy, barrier, proximal

    cdef inline float cost(self, Py_ssize_t place, float log) noexcept nogil:
        """The two divergences are the policy's mean of this."""
        cdef float magnet = self.magnet[place] if self.magnet else 0
        return self.entropy * (log - magnet) + self.proximal * (log - self.logs[place])

    cdef float of(self, Sample sample, float* gradient) noexcept nogil:
        cdef Py_ssize_t start = sample.number * (self.width + 1)
        cdef Py_ssize_t k, action, taken = self.actions[sample.number]
        cdef const float* outputs = sample.outputs
        cdef float offset = softmax(outputs, sample.legal, sample.count, gradient)
        cdef float ratio = expf(outputs[taken] - offset - self.logs[start + taken])
        cdef float advantage = self.advantages[sample.number], gain = ratio * advantage
        cdef float limit = advantage + self.clip * abs(advantage)
        cdef float slope = gain if gain <= limit else 0, each = self.barrier / sample.count
        cdef float mean = 0, logs = 0
        for k in range(sample.count):
            action = sample.legal[k]
            mean += gradient[action] * self.cost(start + action, outputs[action] - offset)
            logs += outputs[action] - offset
        for k in range(sample.count):
            action = sample.legal[k]
            gradient[action] = gradient[action] * (
                self.cost(start + action, outputs[action] - offset) - mean + self.barrier + slope
            ) - each
        gradient[taken] -= slope
        return mean - min(gain, limit) - each * logs
