#include "delta/reads.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <zlib.h>

#include "common/arena_printf.h"

/* A bit for each hash, so that a service of any age keeps them in fixed memory. It is a global
 * because nothing else outlives one expansion. */
static atomic_uchar tables_read[1 << 17];

const char *tb_delta_identity(tb_delta_table *table, const tb_delta_snapshot *snapshot)
{
    char real[PATH_MAX];
    const char *id = tb_json_text(snapshot->metadata, "id");
    bool is_local = !tb_path_scheme_size(table->root) && realpath(table->root, real);
    const char *place = is_local ? real : table->root;
    return tb_arena_printf(&table->arena, "%s %08lx", id ? id : "",
                           crc32_z(0, (const Bytef *)place, strlen(place)));
}

static size_t bit_of(const char *identity)
{
    return crc32_z(0, (const Bytef *)identity, strlen(identity)) % (sizeof tables_read * CHAR_BIT);
}

void tb_delta_remember_read(const char *identity)
{
    size_t bit = bit_of(identity);
    tables_read[bit / CHAR_BIT] |= 1U << bit % CHAR_BIT;
}

bool tb_delta_was_read(const char *identity)
{
    size_t bit = bit_of(identity);
    return tables_read[bit / CHAR_BIT] >> bit % CHAR_BIT & 1;
}
