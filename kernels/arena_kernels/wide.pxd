# A function that returns `wide_void` is also compiled for AVX2, and the processor gets the version
# that it can run. Both give the same bits.
cdef extern from *:
    """
    #ifndef WIDE
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
    #define WIDE __attribute__((target_clones("avx2", "default"), flatten))
    #else
    #define WIDE
    #endif
    #endif
    """
    ctypedef void wide_void "WIDE void"
