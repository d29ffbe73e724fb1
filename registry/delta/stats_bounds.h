/* Reading the statistics of an add action, whoever wrote them. Types are those of the physical
 * view. */
#ifndef TB_DELTA_STATS_BOUNDS_H
#define TB_DELTA_STATS_BOUNDS_H

#include "common/json.h"
#include "expr/prune.h"

/* The statistics of an add action. They are a hint, so missing or damaged ones give NULL. */
TB_MUST_CHECK tb_status tb_delta_stats_parse(const json_t *add, json_t **out, tb_error *err);

/* What parsed statistics, perhaps NULL, say of a column, allowing for all that writers round off.
 * The values point into `stats` and `arena`. */
tb_bounds tb_delta_stats_bounds(const json_t *stats, const tb_field *field, tb_arena *arena);

#endif
