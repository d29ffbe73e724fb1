/* Rows to and from Arrow's IPC stream format, which any language can work on without decoding. */
#ifndef TB_IPC_TRANSFORMS_H
#define TB_IPC_TRANSFORMS_H

#include <tiebeam/plugin.h>

extern const tb_transform tb_to_arrow;
extern const tb_transform tb_from_arrow;

#endif
