# cython: boundscheck=True
"""Write an observation as JSON in one pass, as `json.dumps` would space and escape it."""
from json.encoder import encode_basestring_ascii

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport isfinite
from libcpp.string cimport string, to_string

cdef extern from "Python.h":
    int Py_EnterRecursiveCall(const char* where) except *
    void Py_LeaveRecursiveCall()


def json_text(value, simplify):
    """A named tuple becomes an object, and a number that is not finite becomes null.

    `simplify(value)` replaces any value that is none of Python's own `None`, `bool`, `int`,
    `float`, `str`, `list` and `tuple`, a named tuple, or a `dict` whose keys are strings.
    """
    cdef string text
    write(text, value, simplify)
    return text


cdef int write(string& text, value, simplify) except -1:
    cdef int overflow = 0
    cdef long long number
    kind = type(value)
    if kind is int:
        number = PyLong_AsLongLongAndOverflow(value, &overflow)
        if overflow:
            return append(text, repr(value))
        text.append(to_string(number))
    elif kind is str:
        append(text, encode_basestring_ascii(value))
    elif kind is float and isfinite(<double>value):
        append(text, repr(value))
    elif kind is float or value is None:
        text.append(b"null")
    elif kind is bool:
        append(text, "true" if value else "false")
    else:
        Py_EnterRecursiveCall(" while writing JSON")
        try:
            write_parts(text, value, simplify)
        finally:
            Py_LeaveRecursiveCall()


cdef int write_parts(string& text, value, simplify) except -1:
    kind, names = type(value), None
    if kind is dict and all([type(name) is str for name in value]):
        names, value = tuple(value), value.values()
    elif kind is not tuple and isinstance(value, tuple) and hasattr(kind, "_fields"):
        names = kind._fields
    elif not (kind is tuple or kind is list):
        return write(text, simplify(value), simplify)
    cdef Py_ssize_t count = 0
    text.push_back(c"[" if names is None else c"{")
    for part in value:
        if count:
            text.append(b", ")
        if names is not None:
            append(text, encode_basestring_ascii(names[count]))
            text.append(b": ")
        write(text, part, simplify)
        count += 1
    text.push_back(c"]" if names is None else c"}")


cdef inline int append(string& text, str ascii) except -1:
    cdef Py_ssize_t size = 0
    cdef const char* data = PyUnicode_AsUTF8AndSize(ascii, &size)
    text.append(data, size)
