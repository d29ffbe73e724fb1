#include "rows/aggregate/recurrence.h"

#include <stdlib.h>

enum {
    SAMPLE_BITS = 5,
    MAX_SIZE = 1 << 20
};

void tb_recurrence_clear(tb_recurrence *recurrence)
{
    free(recurrence->seen);
    *recurrence = (tb_recurrence){0};
}

bool tb_groups_recur(tb_recurrence *recurrence, const uint64_t *hashes, size_t count,
                     size_t group_capacity)
{
    if (!recurrence->seen) {
        /* Half of the sample's share: most groups are then found only if all would fit. */
        size_t size = (group_capacity >> SAMPLE_BITS) / 2 + 1;
        recurrence->size = size < MAX_SIZE ? size : MAX_SIZE;
        if (!(recurrence->seen = calloc(recurrence->size, sizeof *recurrence->seen)))
            return false;
    }
    size_t sampled = 0, found = 0;
    for (size_t i = 0; i < count; i++) {
        if (hashes[i] % (1 << SAMPLE_BITS))
            continue;
        uint64_t place = (uint32_t)(hashes[i] >> 32 ^ hashes[i]);
        uint32_t *seen = &recurrence->seen[place * recurrence->size >> 32];
        sampled++;
        found += *seen == (uint32_t)hashes[i];
        *seen = (uint32_t)hashes[i];
    }
    return found * 2 > sampled;
}
