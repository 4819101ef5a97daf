# Copy C++ vectors into NumPy arrays, and find an array's memory.
from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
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


cdef inline void* address_of(array, bint writable) except? NULL:
    """The array must be contiguous. The address is valid for as long as the array lives."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS | writable * PyBUF_WRITABLE)
    PyBuffer_Release(&view)
    return view.buf
