/* A list of files that owns their paths. It belongs to one thread. */
#ifndef TB_FILES_STORAGE_FILE_LIST_H
#define TB_FILES_STORAGE_FILE_LIST_H

#include <tiebeam/file_system.h>

typedef struct tb_file_entry {
    const char *path;
    const char *name; /* The end of `path`. */
    tb_file_info info;
} tb_file_entry;

static inline bool tb_file_is_named(const tb_file_entry *entry, const char *prefix)
{
    return strncmp(entry->name, prefix, strlen(prefix)) == 0;
}

/* Starts zeroed. */
typedef struct tb_file_list {
    tb_arena arena;
    tb_buffer list;
    tb_file_entry *items;
    size_t count;
} tb_file_list;

/* Copies `path`. */
TB_MUST_CHECK tb_status tb_file_list_add(tb_file_list *entries, const char *path,
                                         const tb_file_info *info, tb_error *err);
/* Sorts by path, and drops repeats. */
void tb_file_list_sort(tb_file_list *entries);
/* In a sorted list. NULL if it is not there. */
tb_file_entry *tb_file_list_find(const tb_file_list *entries, const char *path);
void tb_file_list_deinit(tb_file_list *entries);

#endif
