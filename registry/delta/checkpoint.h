/* Reading every kind of checkpoint, and writing classic ones. */
#ifndef TB_DELTA_CHECKPOINT_H
#define TB_DELTA_CHECKPOINT_H

#include "delta/snapshot.h"

/* Visits the actions of all its parts and sidecars. */
TB_MUST_CHECK tb_status tb_delta_checkpoint_visit(tb_delta_table *table,
                                                  const tb_delta_checkpoint *checkpoint,
                                                  tb_delta_extent extent, tb_delta_visitor visit,
                                                  void *self, tb_error *err);

/* Writes the checkpoint of `version`, and points _last_checkpoint at it. */
TB_MUST_CHECK tb_status tb_delta_checkpoint_write(tb_delta_table *table, int64_t version,
                                                  tb_error *err);

#endif
