/* Which names mean the same column. Each step sorts the names by a key, and looks at the runs. */
#include <ctype.h>

#include "files/values/names.h"

typedef enum likeness {
    SAME_BYTES,
    SAME_BUT_CASE,
    SAME_LETTERS
} likeness;

typedef struct entry {
    tb_bytes key;
    size_t index;
} entry;

static bool make_key(likeness level, tb_bytes name, size_t position, tb_arena *arena, tb_bytes *key)
{
    *key = name;
    if (level == SAME_BYTES)
        return true;
    char *text = level == SAME_LETTERS ? tb_column_name(name, position, arena)
                                       : tb_arena_copy(arena, name.data, name.size);
    if (!text)
        return false;
    size_t size = level == SAME_LETTERS ? strlen(text) : name.size;
    *key = tb_bytes_of(text, 0);
    for (size_t i = 0; i < size; i++)
        if (level != SAME_LETTERS || text[i] != '_')
            text[key->size++] = text[i] & 0x80 ? text[i] : (char)tolower(text[i]);
    return true;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->key.size != b->key.size)
        return a->key.size < b->key.size ? -1 : 1;
    int order = a->key.size ? memcmp(a->key.data, b->key.data, a->key.size) : 0;
    return order ? order : (a->index > b->index) - (a->index < b->index);
}

static size_t run_size(const entry *entries, size_t count)
{
    size_t size = 1;
    while (size < count && tb_bytes_equal(entries[size].key, entries[0].key))
        size++;
    return size;
}

/* An entry's index counts through the fields, and on through the file's names. */
typedef struct matcher {
    const tb_bytes *spellings;
    size_t field_count;
    const tb_bytes *names;
    size_t count;
    int32_t *fields;
    bool *is_taken;
    size_t left; /* Of the fields or the names, whichever are fewer. */
    entry *entries;
    tb_arena scratch;
} matcher;

/* A name in doubt fills nothing, and remembers a field that it might have. */
static int32_t in_doubt(size_t field)
{
    return -2 - (int32_t)field;
}

static void take(matcher *self, size_t field, size_t name)
{
    self->is_taken[field] = true;
    self->fields[name] = (int32_t)field;
    self->left--;
}

static bool symbols_differ(size_t a, size_t b)
{
    return a && b && a != b;
}

static void match_run(matcher *self, likeness level, const entry *run, size_t size)
{
    size_t fields = 0;
    while (fields < size && run[fields].index < self->field_count)
        fields++;
    size_t open = 0;
    while (open < fields && self->is_taken[run[open].index])
        open++;
    if (open == fields || fields == size)
        return;
    const tb_bytes *names = self->names;
    size_t first = run[fields].index - self->field_count;
    /* Repeats of one spelling pair off in order. */
    bool is_clear = level != SAME_LETTERS || size == 2;
    for (size_t i = 1; level == SAME_BUT_CASE && i < size; i++)
        is_clear &=
            i < fields
                ? tb_bytes_equal(self->spellings[run[i].index], self->spellings[run[0].index])
                : tb_bytes_equal(names[run[i].index - self->field_count], names[first]);
    if (level == SAME_LETTERS && is_clear &&
        symbols_differ(tb_name_symbols(self->spellings[run[0].index]),
                       tb_name_symbols(names[first])))
        return;
    for (size_t i = 0; fields + i < size; i++) {
        size_t name = run[fields + i].index - self->field_count;
        if (!is_clear)
            self->fields[name] = in_doubt(run[open].index);
        else if (i < fields)
            take(self, run[i].index, name);
    }
}

/* At the loosest level a field that is filled still counts: a name like two is like neither. */
static bool match_at(matcher *self, likeness level, const tb_bytes *names)
{
    size_t count = 0;
    for (size_t i = 0; self->left && i < self->field_count + self->count; i++) {
        bool is_field = i < self->field_count;
        size_t at = is_field ? i : i - self->field_count;
        if (is_field ? self->is_taken[at] && level != SAME_LETTERS : self->fields[at] != -1)
            continue;
        self->entries[count].index = i;
        if (!make_key(level, is_field ? self->spellings[at] : names[at], at, &self->scratch,
                      &self->entries[count++].key))
            return false;
    }
    qsort(self->entries, count, sizeof *self->entries, compare_entries);
    for (size_t at = 0, size; at < count; at += size) {
        size = run_size(self->entries + at, count - at);
        match_run(self, level, self->entries + at, size);
    }
    return true;
}

/* A name that fills a field as its identifier is in doubt if the field is also another name in
 * other letter case, or if the schema has its numbered twin and the file does not: `id` and `id_2`
 * are what `_id` and `id` give, in which `id` is not the name that has changed. */
static bool doubt_identifiers(matcher *self)
{
    size_t count = 0;
    for (size_t i = 0; i < self->field_count + self->count; i++) {
        bool is_field = i < self->field_count;
        size_t at = is_field ? i : i - self->field_count;
        if (is_field ? self->is_taken[at] : self->fields[at] >= 0)
            continue;
        tb_bytes name = is_field ? self->spellings[at] : self->names[at];
        if (is_field && (name.size < 3 || memcmp(name.data + name.size - 2, "_2", 2) != 0))
            continue;
        name.size -= is_field ? 2 : 0;
        self->entries[count].index = 0;
        if (!make_key(SAME_BUT_CASE, name, 0, &self->scratch, &self->entries[count++].key))
            return false;
    }
    qsort(self->entries, count, sizeof *self->entries, compare_entries);
    for (size_t i = 0; count && i < self->count; i++) {
        int32_t field = self->fields[i];
        if (field < 0)
            continue;
        entry wanted = {0};
        tb_bytes own;
        if (!make_key(SAME_BUT_CASE, self->spellings[field], 0, &self->scratch, &wanted.key) ||
            !make_key(SAME_BUT_CASE, self->names[i], 0, &self->scratch, &own))
            return false;
        if (!tb_bytes_equal(own, wanted.key) &&
            bsearch(&wanted, self->entries, count, sizeof wanted, compare_entries))
            self->fields[i] = in_doubt((size_t)field);
    }
    return true;
}

static bool match_given(matcher *self)
{
    const char **mapped = tb_column_names(self->names, self->count, &self->scratch);
    tb_bytes *identifiers = tb_arena_array(&self->scratch, self->count, sizeof *identifiers);
    if (!mapped || !identifiers)
        return false;
    for (size_t i = 0; i < self->count; i++)
        identifiers[i] = tb_name_bytes(mapped[i]);
    if (!match_at(self, SAME_BYTES, identifiers) || !match_at(self, SAME_BUT_CASE, self->names))
        return false;
    /* Of the other identifiers, only those that a repeat has numbered say more than the names. */
    tb_bytes *numbered = tb_arena_array(&self->scratch, self->count, sizeof *numbered);
    for (size_t i = 0; numbered && i < self->count; i++) {
        const char *plain = tb_column_name(self->names[i], i, &self->scratch);
        if (!plain)
            return false;
        numbered[i] = strcmp(plain, mapped[i]) == 0 ? self->names[i] : identifiers[i];
    }
    return numbered && match_at(self, SAME_BUT_CASE, numbered) &&
           match_at(self, SAME_LETTERS, self->names) && doubt_identifiers(self);
}

static bool match_all(matcher *self, tb_name_rule rule)
{
    self->is_taken = tb_arena_array(&self->scratch, self->field_count, sizeof *self->is_taken);
    self->entries =
        tb_arena_array(&self->scratch, self->field_count + self->count, sizeof *self->entries);
    if (!self->is_taken || !self->entries)
        return false;
    for (size_t i = 0; i < self->count; i++)
        self->fields[i] = -1;
    for (size_t i = 0; self->left && tb_bytes_equal(self->spellings[i], self->names[i]); i++)
        take(self, i, i);
    if (!match_at(self, SAME_BYTES, self->names))
        return false;
    if (!self->left)
        return true;
    if (rule == TB_NAMES_GIVEN)
        return match_given(self);
    return match_at(self, SAME_BUT_CASE, self->names) &&
           (rule == TB_NAMES_STRICT || match_at(self, SAME_LETTERS, self->names));
}

static int32_t *match(tb_name_rule rule, const tb_type *row, const tb_bytes *originals,
                      const tb_bytes *names, size_t count, tb_arena *arena)
{
    matcher self = {.field_count = row->field_count,
                    .names = names,
                    .count = count,
                    .fields = tb_arena_array(arena, count, sizeof *self.fields),
                    .left = count < row->field_count ? count : row->field_count};
    tb_bytes *spellings = tb_arena_array(&self.scratch, row->field_count, sizeof *spellings);
    for (uint32_t i = 0; spellings && i < row->field_count; i++)
        spellings[i] =
            originals && originals[i].size ? originals[i] : tb_name_bytes(row->fields[i].name);
    self.spellings = spellings;
    bool is_done = spellings && self.fields && match_all(&self, rule);
    tb_arena_deinit(&self.scratch);
    return is_done ? self.fields : NULL;
}

int32_t *tb_columns_match_by(tb_name_rule rule, const tb_type *row, const tb_bytes *names,
                             size_t count, tb_arena *arena)
{
    return match(rule, row, NULL, names, count, arena);
}

int32_t *tb_columns_match(const tb_type *row, const tb_bytes *names, size_t count, tb_arena *arena)
{
    return match(TB_NAMES_GIVEN, row, NULL, names, count, arena);
}

int32_t *tb_columns_match_known(const tb_type *row, const tb_bytes *originals,
                                const tb_bytes *names, size_t count, tb_arena *arena)
{
    bool are_known = false;
    for (uint32_t i = 0; originals && i < row->field_count; i++)
        are_known |= originals[i].size > 0;
    return match(are_known ? TB_NAMES_FOUND : TB_NAMES_GIVEN, row, originals, names, count, arena);
}

int32_t tb_columns_candidate(int32_t match)
{
    return match >= 0 ? match : -2 - match;
}

tb_status tb_columns_check(const tb_type *row, const int32_t *slots, const tb_bytes *names,
                           const int32_t *fields, size_t count, tb_error *err)
{
    for (size_t i = 0; i < count; i++) {
        int32_t field = -2 - fields[i];
        if (field >= 0 && (!slots || slots[field] >= 0))
            return tb_error_set(err, TB_INVALID,
                                "it is unclear whether '%.*s' is '%s', since another name is as "
                                "close; spell each name exactly, in double quotes in a `schema`",
                                (int)names[i].size, names[i].data, row->fields[field].name);
    }
    return TB_OK;
}

typedef struct uniter {
    const tb_bytes *names;
    const size_t *files;
    size_t *firsts;
    tb_arena scratch;
} uniter;

static bool is_one_column(const uniter *self, const entry *run, size_t size)
{
    size_t symbols = 0;
    for (size_t i = 0; i < size; i++) {
        size_t own = tb_name_symbols(self->names[run[i].index]);
        if (symbols_differ(symbols, own) ||
            (i > 0 && self->files[run[i].index] == self->files[run[i - 1].index]))
            return false;
        symbols = own ? own : symbols;
    }
    return true;
}

/* A file's second "x" is the same column as another file's second. */
static bool unite_repeats(uniter *self, const entry *run, size_t size)
{
    size_t *columns = tb_arena_array(&self->scratch, size, sizeof *columns);
    for (size_t i = 0, repeat = 0, known = 0; columns && i < size; i++, repeat++) {
        if (i > 0 && self->files[run[i].index] != self->files[run[i - 1].index])
            repeat = 0;
        if (repeat == known)
            columns[known++] = run[i].index;
        self->firsts[run[i].index] = columns[repeat];
    }
    return columns != NULL;
}

static bool unite_at(uniter *self, likeness level, entry *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t at = 0, size; at < count; at += size) {
        entry *run = entries + at;
        size = run_size(run, count - at);
        if (level == SAME_BYTES || is_one_column(self, run, size)) {
            if (!unite_repeats(self, run, size))
                return false;
            continue;
        }
        for (size_t i = 0; i < size; i++)
            if (!make_key(level - 1, self->names[run[i].index], 0, &self->scratch, &run[i].key))
                return false;
        if (!unite_at(self, level - 1, run, size))
            return false;
    }
    return true;
}

size_t *tb_columns_unite(const tb_bytes *names, const size_t *files, size_t count, tb_arena *arena)
{
    uniter self = {names, files, tb_arena_array(arena, count, sizeof *self.firsts)};
    entry *entries = tb_arena_array(&self.scratch, count, sizeof *entries);
    bool is_done = entries && self.firsts;
    for (size_t i = 0, position = 0; is_done && i < count; i++, position++) {
        position = i > 0 && files[i] != files[i - 1] ? 0 : position;
        entries[i].index = i;
        is_done = make_key(SAME_LETTERS, names[i], position, &self.scratch, &entries[i].key);
    }
    is_done = is_done && unite_at(&self, SAME_LETTERS, entries, count);
    tb_arena_deinit(&self.scratch);
    return is_done ? self.firsts : NULL;
}
