/* Delimiters as users type them. */
#ifndef TB_FILES_TEXT_DELIMITER_H
#define TB_FILES_TEXT_DELIMITER_H

#include "files/stream/scanner.h"

/* Empty when the option is absent. */
typedef struct tb_delimiter {
    char data[64];
    size_t size;
} tb_delimiter;

/* Takes \t, \n, \r, \0 and \xNN as escapes, which a shell or a YAML file makes hard to type. */
TB_MUST_CHECK tb_status tb_delimiter_parse(const char *option, tb_delimiter *out, tb_error *err);

static inline tb_bytes tb_delimiter_bytes(const tb_delimiter *delimiter)
{
    return tb_bytes_of(delimiter->data, delimiter->size);
}

#endif
