/* Reading whole files. Safe from any thread. */
#ifndef TB_BASE_READ_FILE_H
#define TB_BASE_READ_FILE_H

#include <tiebeam/buffer.h>

/* Appends a whole file to `out`; fails on one larger than `limit_bytes`. */
TB_MUST_CHECK tb_status tb_read_file(const char *path, size_t limit_bytes, tb_buffer *out,
                                     tb_error *err);
/* The same for an open file, which the error does not name. */
TB_MUST_CHECK tb_status tb_read_to_end(int fd, size_t limit_bytes, tb_buffer *out, tb_error *err);

#endif
