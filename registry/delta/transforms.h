/* The transforms for Delta Lake tables. */
#ifndef TB_DELTA_TRANSFORMS_H
#define TB_DELTA_TRANSFORMS_H

#include <tiebeam/plugin.h>

extern const tb_transform tb_read_delta, tb_write_delta, tb_delta_detail, tb_delta_history,
    tb_delta_compact, tb_delta_vacuum;

#endif
