/* One file that is being written: rows through the format and any compression to the file system.
 * It belongs to one thread. */
#ifndef TB_FILES_SINK_OUTPUT_H
#define TB_FILES_SINK_OUTPUT_H

#include "files/sink/target.h"

typedef struct tb_output tb_output;

/* Borrows `target`. With no `path`, the bytes go nowhere. */
TB_MUST_CHECK tb_status tb_output_open(const tb_target *target, const char *path, tb_output **out,
                                       tb_error *err);
TB_MUST_CHECK tb_status tb_output_write(tb_output *output, const tb_value *rows, size_t count,
                                        tb_error *err);
/* For a format that has `write_columns`. */
TB_MUST_CHECK tb_status tb_output_write_columns(tb_output *output, const struct ArrowArray *rows,
                                                tb_error *err);
/* Makes the file whole and durable, and gives its size. */
TB_MUST_CHECK tb_status tb_output_finish(tb_output *output, int64_t *size, tb_error *err);

/* The CRC-32 of a finished file. */
uint32_t tb_output_checksum(const tb_output *output);

/* Removes the file if it was not finished. */
void tb_output_close(tb_output *output);

#endif
