#include "files/values/names.h"

#include <ctype.h>

#include "util/python_names.h"
#include "util/utf8.h"

/* The letters of the major scripts, and their accents, which Python allows in identifiers. */
static const struct {
    uint16_t first, last;
    bool may_lead;
} letters[] = {
    {'A', 'Z', true},       {'a', 'z', true},       {'0', '9', false},      {'_', '_', false},
    {0xc0, 0xd6, true},     {0xd8, 0xf6, true},     {0xf8, 0x2af, true},    {0x300, 0x36f, false},
    {0x386, 0x386, true},   {0x388, 0x38a, true},   {0x38c, 0x38c, true},   {0x38e, 0x3a1, true},
    {0x3a3, 0x3ce, true},   {0x400, 0x481, true},   {0x48a, 0x52f, true},   {0x531, 0x556, true},
    {0x561, 0x586, true},   {0x5d0, 0x5ea, true},   {0x620, 0x64a, true},   {0x671, 0x6d3, true},
    {0x904, 0x939, true},   {0x900, 0x963, false},  {0xe01, 0xe30, true},   {0xe31, 0xe3a, false},
    {0xe40, 0xe46, true},   {0xe47, 0xe4e, false},  {0x10d0, 0x10fa, true}, {0x1e00, 0x1eff, true},
    {0x3005, 0x3007, true}, {0x3041, 0x3096, true}, {0x30a1, 0x30fa, true}, {0x30fc, 0x30fe, true},
    {0x3400, 0x4db5, true}, {0x4e00, 0x9fef, true}, {0xac00, 0xd7a3, true},
};

enum {
    /* What a name can gain: "column_" or "c_" before it, and a number after. */
    NAME_GROWTH = 48
};

/* Gives the character's row in `letters`, or -1. */
static int letter_at(tb_bytes name, size_t at, size_t *size)
{
    uint32_t code_point;
    *size = tb_utf8_decode(tb_bytes_of(name.data + at, name.size - at), &code_point);
    if (!*size) {
        *size = 1;
        return -1;
    }
    for (size_t i = 0; i < TB_COUNT(letters); i++)
        if (code_point >= letters[i].first && code_point <= letters[i].last)
            return (int)i;
    return -1;
}

char *tb_column_name(tb_bytes name, size_t position, tb_arena *arena)
{
    char *start = tb_arena_alloc(arena, name.size + NAME_GROWTH);
    if (!start)
        return NULL;
    char *out = start;
    bool has_gap = false;
    for (size_t at = 0, size; at < name.size; at += size) {
        int letter = letter_at(name, at, &size);
        if (letter < 0 || (out == start && name.data[at] == '_')) {
            has_gap = out > start;
            continue;
        }
        if (out == start && !letters[letter].may_lead)
            out = stpcpy(out, "c_");
        if (has_gap)
            *out++ = '_';
        has_gap = false;
        out = mempcpy(out, name.data + at, size);
    }
    *out = '\0';
    if (out == start)
        snprintf(start, NAME_GROWTH, "column_%zu", position + 1);
    if (tb_python_is_keyword(start))
        memcpy(out, "_", 2);
    return start;
}

size_t tb_name_symbols(tb_bytes name)
{
    size_t hash = 0;
    for (size_t at = 0, size; at < name.size; at += size) {
        size_t ignored;
        if (letter_at(name, at, &size) >= 0 || strchr(" \t\r\n()[]", name.data[at]))
            continue;
        bool joins_words = strchr("-./", name.data[at]) && at + 1 < name.size &&
                           letter_at(name, at + 1, &ignored) >= 0;
        if (!joins_words)
            hash = hash * 31 + tb_name_hash(tb_bytes_of(name.data + at, size));
    }
    return hash;
}

typedef struct name_slot {
    const char *name;
    size_t repeats;
} name_slot;

static name_slot *slot_for(name_slot *slots, size_t capacity, const char *name)
{
    size_t hash = tb_name_hash(tb_name_bytes(name));
    while (slots[hash % capacity].name && strcmp(slots[hash % capacity].name, name) != 0)
        hash = hash % capacity + 1;
    return &slots[hash % capacity];
}

static void make_distinct(char *name, name_slot *slots, size_t capacity)
{
    name_slot *first = slot_for(slots, capacity, name);
    name_slot *slot = first;
    for (char *end = name + strlen(name); slot->name; slot = slot_for(slots, capacity, name))
        snprintf(end, NAME_GROWTH / 2, "_%zu", ++first->repeats + 1);
    slot->name = name;
}

const char **tb_column_names(const tb_bytes *names, size_t count, tb_arena *arena)
{
    size_t capacity = 2 * count + 1;
    name_slot *slots = tb_arena_array(arena, capacity, sizeof *slots);
    char **mapped = tb_arena_array(arena, count, sizeof *mapped);
    if (!slots || !mapped)
        return NULL;
    /* A name that needs no change has the first right to itself. */
    for (size_t i = 0; i < count; i++) {
        if (!(mapped[i] = tb_column_name(names[i], i, arena)))
            return NULL;
        name_slot *slot = slot_for(slots, capacity, mapped[i]);
        if (!slot->name && tb_bytes_equal(names[i], tb_name_bytes(mapped[i])))
            slot->name = mapped[i];
    }
    for (size_t i = 0; i < count; i++)
        if (slot_for(slots, capacity, mapped[i])->name != mapped[i])
            make_distinct(mapped[i], slots, capacity);
    return (const char **)mapped;
}

/* The next byte that counts in a comparison, in lower case; 0 at the end. */
static int next_significant(tb_bytes name, size_t *at)
{
    while (*at < name.size) {
        uint8_t byte = (uint8_t)name.data[(*at)++];
        if (byte >= 0x80 || isalnum(byte))
            return byte < 0x80 ? tolower(byte) : byte;
    }
    return 0;
}

bool tb_column_names_alike(tb_bytes a, tb_bytes b)
{
    size_t in_a = 0;
    size_t in_b = 0;
    for (bool has_letters = false;; has_letters = true) {
        int byte = next_significant(a, &in_a);
        if (byte != next_significant(b, &in_b))
            return false;
        if (byte == 0)
            return has_letters;
    }
}

/* The next byte that counts in a key, in lower case; -1 at the end. */
static int next_in_key(tb_bytes key, size_t *at)
{
    const uint8_t *bytes = (const uint8_t *)key.data;
    size_t i = *at;
    if (i > 0 && i + 1 < key.size && (bytes[i] == ' ' || bytes[i] == '_' || bytes[i] == '-') &&
        (isalpha(bytes[i - 1]) || isalpha(bytes[i + 1])))
        i++;
    *at = i + 1;
    return i >= key.size ? -1 : bytes[i] < 0x80 ? tolower(bytes[i]) : bytes[i];
}

bool tb_keys_alike(tb_bytes a, tb_bytes b)
{
    size_t in_a = 0;
    size_t in_b = 0;
    int byte;
    while ((byte = next_in_key(a, &in_a)) == next_in_key(b, &in_b))
        if (byte < 0)
            return true;
    return false;
}

int32_t tb_column_find(const tb_type *row, tb_bytes name)
{
    int32_t found = -1;
    size_t alike = 0;
    for (uint32_t i = 0; i < row->field_count; i++) {
        tb_bytes field = tb_name_bytes(row->fields[i].name);
        if (tb_bytes_equal(field, name))
            return (int32_t)i;
        if (tb_column_names_alike(field, name) && alike++ == 0)
            found = (int32_t)i;
    }
    return alike == 1 ? found : -1;
}
