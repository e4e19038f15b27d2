#include "parcels.h"

#include <string.h>

static void close_packer(void *packer)
{
    rr_packer_close(packer);
}

static void close_unpacker(void *unpacker)
{
    rr_unpacker_close(unpacker);
}

static rr_buf copy_of(rr_buf message)
{
    return (rr_buf){memcpy(new_zeroed(message.size, 1), message.data, message.size), message.size};
}

rr_packer *new_packer(rr_table *table, const rr_packer_opts *opts)
{
    rr_packer *packer;
    OK(rr_packer_open(table, opts, &packer));
    return keep(packer, close_packer);
}

rr_unpacker *new_unpacker(rr_table *table, rr_packer *packer, const rr_unpacker_opts *opts)
{
    rr_unpacker *unpacker;
    rr_buf receipt;
    OK(rr_unpacker_open(table, pack(packer), opts, &unpacker));
    OK(rr_receipt(unpacker, &receipt));
    OK(rr_acknowledge(packer, receipt));
    return keep(unpacker, close_unpacker);
}

rr_buf pack(rr_packer *packer)
{
    rr_buf parcel;
    OK(rr_pack(packer, 0, &parcel));
    return copy_of(parcel);
}

rr_buf unpack(rr_unpacker *unpacker, rr_buf parcel)
{
    rr_buf receipt;
    OK(rr_unpack(unpacker, parcel, 0, &receipt));
    return copy_of(receipt);
}

int try_unpack(rr_unpacker *unpacker, rr_buf parcel)
{
    rr_buf receipt;
    return rr_unpack(unpacker, parcel, 0, &receipt);
}

size_t carry(rr_packer *packer, rr_unpacker *unpacker)
{
    size_t bytes = 0;
    for (int parcels = 0; rr_packer_unacknowledged(packer); parcels++) {
        CHECKF(parcels < 100000, "the rows never arrive");
        uint64_t mark = keep_mark();
        rr_buf parcel = pack(packer);
        OK(rr_acknowledge(packer, unpack(unpacker, parcel)));
        bytes += parcel.size;
        release_since(mark);
    }
    return bytes;
}
