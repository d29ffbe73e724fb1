/* Base64, with the standard alphabet. */
#ifndef TB_COMMON_BASE64_H
#define TB_COMMON_BASE64_H

#include <tiebeam/buffer.h>

void tb_base64_append(tb_bytes bytes, tb_buffer *out);

/* Takes text with or without its padding. `room` has `text.size` + 1 bytes. */
TB_MUST_CHECK bool tb_base64_decode(tb_bytes text, char *room, size_t *size);

#endif
