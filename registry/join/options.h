/* The options of `join`. Their table, with what each means, is in plugin.c. */
#ifndef TB_JOIN_OPTIONS_H
#define TB_JOIN_OPTIONS_H

#include "exchange/spec.h"

enum {
    TB_JOIN_INNER,
    TB_JOIN_LEFT,
    TB_JOIN_RIGHT,
    TB_JOIN_FULL,
    TB_JOIN_OUTER, /* Another name for TB_JOIN_FULL. */
    TB_JOIN_SEMI,
    TB_JOIN_ANTI
};

typedef struct tb_join_options {
    tb_strings on;
    tb_strings left_on;
    tb_strings right_on;
    uint32_t type;
    const char *right_prefix;
    const char *right_suffix;
    const char *spill_directory;
    tb_exchange_settings exchange;
} tb_join_options;

#endif
