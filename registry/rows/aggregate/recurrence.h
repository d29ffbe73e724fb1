/* Tells whether a larger table would combine more: whether the groups that a small one sends on
 * come again within as many groups as the larger would hold. It keeps a sample of their hashes. */
#ifndef TB_ROWS_RECURRENCE_H
#define TB_ROWS_RECURRENCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
typedef struct tb_recurrence {
    uint32_t *seen;
    size_t size;
} tb_recurrence;

void tb_recurrence_clear(tb_recurrence *recurrence);

/* Notes some groups' hashes, and tells whether most of them were noted before. The first call's
 * `group_capacity` holds until the next clear. */
bool tb_groups_recur(tb_recurrence *recurrence, const uint64_t *hashes, size_t count,
                     size_t group_capacity);

#endif
