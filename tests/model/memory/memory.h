/* What memory.pml calls. A whole state of memory goes by a number, which is all that Spin stores
 * of it. Number 0 is fresh memory, all zeros. */
#ifndef MODEL_MEMORY_H
#define MODEL_MEMORY_H

#include <stdint.h>

/* memory.pml has the same numbers. SEQ_CST, which is for fences only, includes the other two. */
enum order {
    RELAXED = 0,
    ACQUIRE = 1,
    RELEASE = 2,
    SEQ_CST = 7
};

enum operation {
    LOAD,
    STORE,
    EXCHANGE,
    INCREMENT,
    COMPARE_AND_SWAP,
    FENCE,
    COUNT_OLD_VALUES,
    NEWEST_VALUE,
    WILL_LOAD,
    WILL_FENCE_BEFORE_LOADING,
    TRUST_READ,
    READS_ARE_OVER,
    HAND_OVER,
    LEAVE,
};

struct access {
    uint8_t operation;
    uint8_t process;
    uint8_t word;
    uint8_t value;
    uint8_t order;
    uint8_t expected;      /* by a compare-and-swap */
    uint8_t failure_order; /* of a compare-and-swap */
    uint8_t age;           /* of the value that a load takes: 0 is the newest */
};

/* Moves `memory` on to the state after the access. Returns the answer, if the access has one. */
int memory_access(uint32_t *memory, struct access access);

#endif
