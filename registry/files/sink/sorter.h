/* Puts a shard's blocks back in the order of their positions, since a shuffle keeps none. Most of a
 * large shard waits on disk. A sorter belongs to one thread. */
#ifndef TB_FILES_SINK_SORTER_H
#define TB_FILES_SINK_SORTER_H

#include <tiebeam/value.h>

typedef struct tb_sorter tb_sorter;

/* Borrows the type. NULL when memory runs out. */
tb_sorter *tb_sorter_new(const tb_type *row);
void tb_sorter_free(tb_sorter *sorter);

/* Copies rows, of which the first is at `position`. */
TB_MUST_CHECK tb_status tb_sorter_add(tb_sorter *sorter, int64_t position, const tb_value *rows,
                                      size_t count, tb_error *err);

typedef tb_status (*tb_sorted_visitor)(void *self, const tb_value *rows, size_t count,
                                       tb_error *err);

TB_MUST_CHECK tb_status tb_sorter_visit(tb_sorter *sorter, tb_sorted_visitor visit, void *self,
                                        tb_error *err);

#endif
