/* What a search for files has listed, so that later checks need not ask the store again. */
#ifndef TB_FILES_STORAGE_VISITED_H
#define TB_FILES_STORAGE_VISITED_H

#include "files/storage/storage.h"

/* Starts zeroed. Both lists are sorted once the search is over. */
typedef struct tb_visited {
    tb_file_list folders;
    tb_file_list bookkeeping; /* The entries of those that writers keep for themselves. */
} tb_visited;

static inline bool tb_visited_has(const tb_visited *visited, const char *folder)
{
    return tb_file_list_find(&visited->folders, folder) != NULL;
}

#endif
