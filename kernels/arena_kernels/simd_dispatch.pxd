# A function that returns `simd_void` is also compiled for AVX2, and the version to run is chosen
# at load time. Both versions give bit-identical results.
cdef extern from *:
    """
    #ifndef SIMD_DISPATCH
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
    #define SIMD_DISPATCH __attribute__((target_clones("avx2", "default"), flatten))
    #else
    #define SIMD_DISPATCH
    #endif
    #endif
    """
    ctypedef void simd_void "SIMD_DISPATCH void"
