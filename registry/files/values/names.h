/* The one rule that turns the names in a file into names that every SDK can hold (names.c), and
 * the one by which a file's names are matched to a schema's (name_match.c). Safe from any thread.
 */
#ifndef TB_FILES_VALUES_NAMES_H
#define TB_FILES_VALUES_NAMES_H

#include <tiebeam/value.h>

/* Gives distinct identifiers, in `arena`, for `count` names in UTF-8; NULL when memory runs out. */
const char **tb_column_names(const tb_bytes *names, size_t count, tb_arena *arena);

/* The identifier for one name, which no repeat has numbered. */
char *tb_column_name(tb_bytes name, size_t position, tb_arena *arena);

/* A hash of the signs that the identifier loses, as in "A+" or "Price (€)"; 0 without any. */
size_t tb_name_symbols(tb_bytes name);

/* Whether two names differ only in ASCII letter case, spaces and punctuation. */
bool tb_column_names_alike(tb_bytes a, tb_bytes b);

/* Whether they differ only in ASCII letter case, and in a space, '_' or '-' that joins two words.
 * Keys are often data, such as "C++" and "C#", so no more than that can be ignored. */
bool tb_keys_alike(tb_bytes a, tb_bytes b);

/* The field of `row` called `name`, or else the only one that is alike; or -1. */
int32_t tb_column_find(const tb_type *row, tb_bytes name);

/* Whose names a row has, which decides how far a file's may differ from them. */
typedef enum tb_name_rule {
    TB_NAMES_GIVEN,  /* A user's: they may be the identifiers that tb_column_names gives. */
    TB_NAMES_FOUND,  /* Other files' own, which may differ in case, spaces and punctuation. */
    TB_NAMES_STRICT, /* A table's or a program's, which may differ only in letter case. */
} tb_name_rule;

/* Gives for each of a file's names the field of `row` that it fills, or a negative number; no field
 * is filled twice. Exact names come first, and a looser match is made only where neither side has
 * another candidate. The list is in `arena`, or NULL when memory runs out. */
int32_t *tb_columns_match_by(tb_name_rule rule, const tb_type *row, const tb_bytes *names,
                             size_t count, tb_arena *arena);

/* The same, for TB_NAMES_GIVEN. */
int32_t *tb_columns_match(const tb_type *row, const tb_bytes *names, size_t count, tb_arena *arena);

/* The same, where `originals` has for each field the name that it was mapped from, or an empty one.
 * Those are what match, so that "A+" and "A-" stay apart in whatever order they come. */
int32_t *tb_columns_match_known(const tb_type *row, const tb_bytes *originals,
                                const tb_bytes *names, size_t count, tb_arena *arena);

/* The field that an entry of such a list fills, or might have but for a doubt; or -1. */
int32_t tb_columns_candidate(int32_t match);

/* Refuses a match that left a field empty because of such a doubt, unless its entry in `slots`,
 * which may be NULL, is negative. */
TB_MUST_CHECK tb_status tb_columns_check(const tb_type *row, const int32_t *slots,
                                         const tb_bytes *names, const int32_t *fields, size_t count,
                                         tb_error *err);

/* Whether two names differ by two swapped letters, or by one that is left out. */
bool tb_names_one_slip(tb_bytes a, tb_bytes b);

/* As tb_columns_check, for a field left empty that is one slip from a name that fills none. */
TB_MUST_CHECK tb_status tb_columns_check_slips(const tb_type *row, const int32_t *slots,
                                               const tb_bytes *names, const int32_t *fields,
                                               size_t count, tb_arena *arena, tb_error *err);

/* For the names of several files, one file after another as `files` says: gives for each the index
 * of the first that is the same column. Spellings that any file has side by side stay apart. */
size_t *tb_columns_unite(const tb_bytes *names, const size_t *files, size_t count, tb_arena *arena);

static inline tb_bytes tb_name_bytes(const char *name)
{
    return tb_bytes_of(name, strlen(name));
}

/* FNV-1a. */
static inline size_t tb_name_hash(tb_bytes name)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < name.size; i++)
        hash = (hash ^ (uint8_t)name.data[i]) * 16777619U;
    return hash;
}

#endif
