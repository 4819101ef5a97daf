# Hand the contents of C++ vectors over to NumPy.
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport uint8_t
from libcpp.vector cimport vector

ctypedef fused Number:
    uint8_t
    int
    float
    double


cdef inline object to_array(vector[Number]& values, str dtype):
    import numpy
    data = PyByteArray_FromStringAndSize(<char*>values.data(), values.size() * sizeof(Number))
    return numpy.frombuffer(data, dtype)
