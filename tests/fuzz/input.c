#include "fuzz.h"

#include <float.h>
#include <math.h>
#include <string.h>

void take_bytes(struct input *input, void *to, size_t count)
{
    size_t there = count < input->size ? count : input->size;
    memset(to, 0, count);
    if (there == 0)
        return;
    memcpy(to, input->data, there);
    input->data += there;
    input->size -= there;
}

uint64_t take_below(struct input *input, uint64_t bound)
{
    uint64_t value = 0;
    for (uint64_t left = bound - 1; left && input->size; left >>= 8, input->size--)
        value = value << 8 | *input->data++;
    return value % bound;
}

bool take_bool(struct input *input)
{
    return take_below(input, 2);
}

bool take_rarely(struct input *input)
{
    return take_below(input, 16) == 13;
}

uint64_t take_edgy(struct input *input)
{
    uint64_t kind = take_below(input, 256);
    if (kind < 128)
        return kind;
    if (kind < 192)
        return (UINT64_C(1) << (kind - 128)) + take_below(input, 5) - 2;
    return kind < 224 ? kind - 224 : take_below(input, UINT64_MAX);
}

double take_real(struct input *input)
{
    static const double special[] = {RR_UNSET, -0.0,    NAN,     INFINITY, -INFINITY, FLT_MAX,
                                     DBL_MAX,  FLT_MIN, DBL_MIN, 1e-45,    5e-324,    1e30};
    uint64_t kind = take_below(input, 64);
    if (kind < COUNT(special) + 48)
        return kind < 48 ? (double)kind / 8 : special[kind - 48];
    double any;
    take_bytes(input, &any, sizeof any);
    return any;
}

const char *take_text(struct input *input)
{
    size_t length = take_below(input, 12);
    size_t repeats = take_rarely(input) ? take_below(input, 300) + 1 : 1;
    char *made = new_zeroed(length * repeats + 1, 1);
    take_bytes(input, made, length);
    for (size_t i = 1; i < repeats; i++)
        memcpy(made + i * length, made, length);
    return made;
}
