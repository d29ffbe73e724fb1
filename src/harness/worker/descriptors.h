/* The ProcessBundleDescriptors that a worker has seen. Safe from any thread. */
#ifndef TB_WORKER_DESCRIPTORS_H
#define TB_WORKER_DESCRIPTORS_H

#include <pthread.h>

#include "base/table.h"
#include "rpc/client.h"

/* Valid until the cache's deinit. */
typedef struct tb_descriptor {
    tb_bytes bytes;
    const char *data_address;  /* NULL when it has no source or sink. */
    const char *state_address; /* May be NULL. */
    const char *steps;         /* Their labels, for an error that can name no single one. */
    bool is_bounded_read;      /* It runs a splittable DoFn, and none of its data is endless. */
} tb_descriptor;

/* Starts zeroed. */
typedef struct tb_descriptors {
    pthread_mutex_t lock;
    tb_table by_id;
    tb_arena arena;
} tb_descriptors;

void tb_descriptors_deinit(tb_descriptors *cache);

/* For a runner that sends descriptors unasked. */
TB_MUST_CHECK tb_status tb_descriptors_add(tb_descriptors *cache, tb_bytes bytes, tb_error *err);

/* NULL if it is not yet known. */
const tb_descriptor *tb_descriptors_find(tb_descriptors *cache, const char *id);

/* Asks the runner for one that is not yet known. */
TB_MUST_CHECK tb_status tb_descriptors_get(tb_descriptors *cache, tb_rpc_channel *control,
                                           const char *id, const tb_descriptor **out,
                                           tb_error *err);

#endif
