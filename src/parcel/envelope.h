/* What parcels and receipts share: their start, and their checksum. */
#ifndef RR_PARCEL_ENVELOPE_H
#define RR_PARCEL_ENVELOPE_H

#include "format/parcel.h"
#include "table/table.h"

/* Sets the magic, the version, the size and the checksum of a message that is otherwise whole. */
void rri_seal(rr_buf message, const char *magic);

/* Checks those, and copies the first `header_bytes` to `header`. */
int rri_unseal(rr_buf message, const char *magic, void *header, size_t header_bytes);

/* Tables whose fields hash alike can take each other's rows. */
uint64_t rri_hash_fields(const rr_table *table);

/* How many of the fields, from the first on, a parcel has of a row with these flags. */
size_t rri_fields_sent(const rr_table *table, unsigned flags);

#endif
