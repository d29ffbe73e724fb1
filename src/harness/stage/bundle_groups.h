/* The DoFn that stands in for a GroupByKey whose groups are each within one bundle. It keeps the
 * values on disk, and emits the groups when the bundle ends. */
#ifndef TB_STAGE_BUNDLE_GROUPS_H
#define TB_STAGE_BUNDLE_GROUPS_H

#include <tiebeam/dofn.h>

extern const tb_dofn tb_group_in_bundle_dofn;

#endif
