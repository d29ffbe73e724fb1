/* A job's stash: a nameless file in which its executors leave bytes for each other, so that the
 * runner carries only references. The kernel frees it when the last of them has gone, however that
 * happens. Safe from any thread, and from processes that inherit the descriptor. */
#ifndef TB_STAGE_STASH_H
#define TB_STAGE_STASH_H

#include <tiebeam/context.h>

typedef struct tb_stash_file {
    int fd;
    char id[8]; /* Random. Every reference begins with it. */
} tb_stash_file;

/* In the temporary folder. False if it cannot be made. The caller closes `fd`. */
bool tb_stash_file_create(tb_stash_file *out);
/* From an inherited descriptor. False if that is no stash. */
bool tb_stash_file_attach(int fd, tb_stash_file *out);

/* False once the stash is as large as the room left on its disk, which spills may need. */
bool tb_stash_file_write(const tb_stash_file *file, tb_bytes bytes, tb_reference *out);
/* Appends to `out`. `file` may be NULL, which is an error like a reference to another stash. */
TB_MUST_CHECK tb_status tb_stash_file_read(const tb_stash_file *file, const tb_reference *reference,
                                           tb_buffer *out, tb_error *err);

/* The sum of the sizes behind the references that lie anywhere in `encoded`. */
uint64_t tb_stash_file_referred_bytes(const tb_stash_file *file, tb_bytes encoded);

#endif
