/* libFuzzer's own mutations, with less growth.
 *
 * An input is a list of calls, and its time goes with its length. Left alone, libFuzzer often
 * doubles it or inserts a long run of one byte, which makes the same call dozens of times. So most
 * mutations may add about one call. The others have no such limit, and long inputs are still
 * reached. */
#include <stddef.h>
#include <stdint.h>

#define USUAL_GROWTH 8
#define UNLIMITED_EVERY 16

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    if (seed % UNLIMITED_EVERY != 0 && size + USUAL_GROWTH < most)
        most = size + USUAL_GROWTH;
    return LLVMFuzzerMutate(data, size, most);
}
