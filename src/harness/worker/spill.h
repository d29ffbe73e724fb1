/* A queue of bytes in a nameless file under TMPDIR. It belongs to one thread at a time. */
#ifndef TB_WORKER_SPILL_H
#define TB_WORKER_SPILL_H

#include <sys/types.h>

#include "rpc/scatter.h"

/* Starts zeroed. */
typedef struct tb_spill {
    bool is_output; /* For messages: what it holds of a bundle. */
    bool is_open;
    int fd;
    off_t written;
    off_t consumed;
    tb_buffer buffer;
    tb_bytes piece;
} tb_spill;

TB_MUST_CHECK tb_status tb_spill_write(tb_spill *spill, tb_scatter bytes, tb_error *err);
/* The oldest `size` bytes, valid until the next read. */
TB_MUST_CHECK tb_status tb_spill_read(tb_spill *spill, size_t size, tb_scatter *out, tb_error *err);
void tb_spill_deinit(tb_spill *spill);

#endif
