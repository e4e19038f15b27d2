#define VECTOR_BYTES 16
#include "copy/loops.h"

struct rri_copier rri_copier_portable(size_t bytes)
{
    return choose_loops(bytes);
}

struct rri_copier rri_copier_for(size_t bytes, enum rri_simd simd)
{
#if defined(__x86_64__)
    if (simd >= RRI_AVX2)
        return rri_copier_avx2(bytes);
#endif
    (void)simd;
    return rri_copier_portable(bytes);
}
