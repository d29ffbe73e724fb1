/* Tells an overwrite that its own job has read the table, which no step can see for itself: a read
 * may pin its version well before the write's first step looks at the table.
 *
 * A read with `positions_output` sends its version along the graph. For any other, the service
 * remembers the table, and an overwrite that it expands later conflicts with every change since
 * that expansion. Safe from any thread. */
#ifndef TB_DELTA_READS_H
#define TB_DELTA_READS_H

#include "delta/snapshot.h"

/* The same for every spelling of the table's path, and different for a copy of it. In the table's
 * arena, or NULL when memory runs out. */
const char *tb_delta_identity(tb_delta_table *table, const tb_delta_snapshot *snapshot);

void tb_delta_remember_read(const char *identity);

/* Now and then true of a table that was not, which costs only a needless conflict. */
bool tb_delta_was_read(const char *identity);

#endif
