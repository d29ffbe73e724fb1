/* The keys of a batch of rows, normalised and hashed. Every worker must hash alike, so the hash
 * has no seed. Its low bits choose a bucket of the plan, and its high bits a table's slot. */
#ifndef TB_EXCHANGE_KEYS_H
#define TB_EXCHANGE_KEYS_H

#include <tiebeam/context.h>

#include "exchange/spec.h"

typedef struct tb_row_key {
    uint64_t hash;
    tb_bytes bytes; /* Empty for an integer key. */
    bool is_null;   /* Some column is, so the key matches nothing. */
} tb_row_key;

/* Starts zeroed. */
typedef struct tb_row_keys {
    tb_row_key items[TB_BATCH_ROWS];
    tb_buffer bytes;
} tb_row_keys;

/* Takes up to TB_BATCH_ROWS rows. Their keys are valid until the next call. */
TB_MUST_CHECK tb_status tb_row_keys_read(tb_row_keys *keys, const tb_exchange_spec *spec, int side,
                                         const tb_value *rows, size_t count, tb_error *err);

void tb_row_keys_deinit(tb_row_keys *keys);

uint64_t tb_hash_bytes(tb_bytes bytes);

/* SplitMix64's finaliser. It is one-to-one, which integer keys rely on. */
static inline uint64_t tb_hash_integer(uint64_t number)
{
    number = (number ^ (number >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    number = (number ^ (number >> 27)) * UINT64_C(0x94d049bb133111eb);
    return number ^ (number >> 31);
}

static inline uint64_t tb_unhash_integer(uint64_t hash)
{
    hash = (hash ^ (hash >> 31) ^ (hash >> 62)) * UINT64_C(0x319642b2d24d8ec3);
    hash = (hash ^ (hash >> 27) ^ (hash >> 54)) * UINT64_C(0x96de1b173f119089);
    return hash ^ (hash >> 30) ^ (hash >> 60);
}

/* How many of `count` rows, from `done` on, make the next batch. */
static inline size_t tb_next_batch_size(size_t done, size_t count)
{
    return count - done < TB_BATCH_ROWS ? count - done : TB_BATCH_ROWS;
}

#endif
