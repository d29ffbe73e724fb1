/* The names that a sink leaves in a folder, which readers must know too. Safe from any thread. */
#ifndef TB_FILES_STORAGE_SHARD_NAME_H
#define TB_FILES_STORAGE_SHARD_NAME_H

#include <stdbool.h>
#include <stddef.h>

#define TB_MARKER_NAME "_SUCCESS"
/* Followed by the stem, a stream's window and the suffix, this names the folder of temporary files.
 */
#define TB_STAGING_PREFIX ".tiebeam-"
/* A file in that folder whose name begins so shows that a commit has begun and not ended. */
#define TB_INTENT_PREFIX "commit-"

/* STEM[-START-END]-00000-of-00003SUFFIX */
typedef struct tb_shard_name {
    size_t stem_size;
    size_t prefix_size; /* Of the stem and the window. */
    const char *suffix; /* With any for compression. */
} tb_shard_name;

bool tb_shard_name_parse(const char *name, tb_shard_name *out);

#endif
