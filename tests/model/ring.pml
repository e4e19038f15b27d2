/* The reclamation protocol of src/ring: one ring, its writer, its readers, and the writer of
 * another ring of the same table. docs/reliability.md says what is left out.
 *
 * Each d_step is one access to shared memory with the private work around it. Variables are zeroed
 * once they are of no more use, which merges states and has no other meaning.
 *
 * Defining a name that begins with FLAW_ removes one safeguard; an assertion must then fail. */

#ifndef CAPACITY
#define CAPACITY 1 /* rows in a full ring */
#endif
#ifndef CHUNK_ROWS
#define CHUNK_ROWS 1
#endif
#ifndef ROWS
#define ROWS 5 /* added in all */
#endif
#ifndef READERS
#define READERS 1 /* 1 or 2 */
#endif
#ifndef COPIES
#define COPIES 1 /* whether readers copy rows */
#endif
#ifndef PEEKS
#define PEEKS 0 /* whether they also read rows with no pin */
#endif
#ifndef LEASES
#define LEASES 0 /* the lease cap, 0 or 1 */
#endif
#ifndef KILLS
#define KILLS 0 /* of the writer, each followed by a takeover */
#endif
#ifndef OTHER_STREAMS
#define OTHER_STREAMS 0 /* retirements by the same writer in its other rings */
#endif
#ifndef OTHER_RETIREMENTS
#define OTHER_RETIREMENTS 0 /* by the other writer; with 0 there is no other writer */
#endif

#define SPARES 1
#define UNUSED_CHUNKS (1 + SPARES + LEASES) /* when the head of a full ring is at a boundary */
#define CHUNKS ((CAPACITY + CHUNK_ROWS - 1) / CHUNK_ROWS + UNUSED_CHUNKS)
#ifdef FLAW_SHORT_DIRECTORY
#define ENTRIES (CHUNKS - 1)
#else
#define ENTRIES CHUNKS
#endif

/* The shared words. The writer is process 0; readers and their slots count from 1. */
#define EPOCH 1
#define HEAD 2
#define LEASE 3 /* 0, or a chunk + 1 */
#define PIN(slot) (LEASE + (slot)) /* 0, or an epoch */
#define DIRECTORY (PIN(READERS) + 1)
#define ENTRY(row) (DIRECTORY + (row) / CHUNK_ROWS % ENTRIES)
#define CELL(chunk, row) (DIRECTORY + ENTRIES + (chunk) * CHUNK_ROWS + (row) % CHUNK_ROWS)
#define WORDS CELL(CHUNKS, 0)

#define oldest(head) ((head) > CAPACITY -> (head) - CAPACITY : 0)
#define contents(row) ((row) + 1) /* unlike any other row's, and unlike fresh memory */

#include "memory.pml"
#include "writer.pml"
#include "reader.pml"

init {
    atomic {
        memory[EPOCH] = 1;
        run writer(0);
        run drain(0);
        run reader(1);
        run drain(1);
#if READERS > 1
        run reader(2);
        run drain(2);
#endif
#if KILLS
        run killer();
#endif
#if OTHER_RETIREMENTS
        run other_writer(PROCESSES)
#endif
    }
}
