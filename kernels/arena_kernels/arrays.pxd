# Copy C++ vectors into NumPy arrays.
from cpython.bytearray cimport PyByteArray_FromStringAndSize
from cpython.module cimport PyImport_ImportModule
from libc.stdint cimport uint8_t
from libcpp.vector cimport vector

ctypedef fused Number:
    uint8_t
    int
    float
    double


cdef inline object to_array(vector[Number]& values, str dtype):
    data = PyByteArray_FromStringAndSize(<char*>values.data(), values.size() * sizeof(Number))
    return PyImport_ImportModule("numpy").frombuffer(data, dtype)
