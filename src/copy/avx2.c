#define VECTOR_BYTES 32
#include "copy/loops.h"

struct rri_copier rri_copier_avx2(size_t bytes)
{
    return choose_loops(bytes);
}
