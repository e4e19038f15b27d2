/* Packers, unpackers and their messages, which last until the end of the test. Each call but the
 * one that tries must succeed. */
#ifndef TESTS_PARCELS_H
#define TESTS_PARCELS_H

#include "handles.h"

rr_packer *new_packer(rr_table *table, const rr_packer_opts *opts);

/* Also has the packer start again with the first row that has not arrived. */
rr_unpacker *new_unpacker(rr_table *table, rr_packer *packer, const rr_unpacker_opts *opts);

/* These poll, and give a copy of the parcel and of the receipt. */
rr_buf pack(rr_packer *packer);
rr_buf unpack(rr_unpacker *unpacker, rr_buf parcel);

int try_unpack(rr_unpacker *unpacker, rr_buf parcel);

/* Goes on until all has arrived, and returns the bytes of the parcels. */
size_t carry(rr_packer *packer, rr_unpacker *unpacker);

#endif
