/* Resolving a writer's schema against the type that is wanted. */
#include "files/avro/bind.h"

#include "common/arena_printf.h"
#include "files/avro/decoder.h"
#include "files/json/decoder.h"
#include "files/values/spelling.h"

static const json_t *child_guide(const json_t *guide, size_t field)
{
    return json_array_get(json_object_get(guide, "children"), field);
}

/* For each name in the `list` of any field's guide: that field, or -1 if several have it. NULL when
 * memory runs out. */
static json_t *index_listed(const tb_type *row, const json_t *guide, const char *list)
{
    json_auto_t *index = json_object();
    for (uint32_t i = 0; guide && i < row->field_count; i++) {
        json_t *names = json_object_get(child_guide(guide, i), list);
        for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
            const char *name = json_object_iter_key(at);
            json_int_t field = json_object_get(index, name) ? -1 : (json_int_t)i;
            if (json_object_set_new(index, name, json_integer(field)) != 0)
                return NULL;
        }
    }
    return json_incref(index);
}

static int32_t find_listed(const json_t *index, const char *name)
{
    const json_t *field = json_object_get(index, name);
    return field ? (int32_t)json_integer_value(field) : -1;
}

static int32_t find_renamed(const tb_avro_node *record, size_t child, const json_t *by_name,
                            const json_t *by_alias)
{
    const tb_avro_node *field = &record->children[child];
    int32_t found = find_listed(by_name, record->names[child].data);
    if (found < 0)
        found = find_listed(by_alias, record->names[child].data);
    for (size_t i = 0; found < 0 && i < field->alias_count; i++)
        found = tb_field_index(record->target, field->aliases[i]);
    return found;
}

/* By exact name, then by alias, and only then by a name that is alike. */
static tb_status match_fields(tb_avro_binder *self, tb_avro_node *record, const int32_t *slots,
                              const json_t *guide, bool *is_filled)
{
    const tb_type *row = record->target;
    tb_bytes *names = tb_arena_array(self->arena, record->count, sizeof *names);
    const int32_t *fields =
        tb_columns_match_by(TB_NAMES_STRICT, row, record->names, record->count, self->arena);
    json_auto_t *by_name = index_listed(row, guide, "names");
    json_auto_t *by_alias = index_listed(row, guide, "aliases");
    if (!names || !fields || !by_name || !by_alias)
        return tb_error_nomem(self->err);
    for (size_t i = 0; i < record->count; i++)
        if (fields[i] >= 0 && strcmp(row->fields[fields[i]].name, record->names[i].data) == 0)
            is_filled[fields[i]] = true;
    for (size_t i = 0; i < record->count; i++) {
        bool is_exact =
            fields[i] >= 0 && strcmp(row->fields[fields[i]].name, record->names[i].data) == 0;
        int32_t field = is_exact ? -1 : find_renamed(record, i, by_name, by_alias);
        names[i] = field >= 0 && !is_filled[field] ? tb_name_bytes(row->fields[field].name)
                                                   : record->names[i];
        if (field >= 0)
            is_filled[field] = true;
    }
    if (!(fields = tb_columns_match_by(self->rule, row, names, record->count, self->arena)))
        return tb_error_nomem(self->err);
    for (size_t i = 0; i < record->count; i++) {
        record->children[i].field = fields[i] < 0 ? -1 : fields[i];
        if (fields[i] >= 0)
            is_filled[fields[i]] = true;
    }
    TB_TRY(tb_columns_check(row, slots, names, fields, record->count, self->err));
    TB_TRY(tb_stand_ins_note_match(self->stand_ins, row, slots, names, fields, record->count,
                                   self->err));
    return self->doubts_names ? tb_columns_check_slips(row, slots, names, fields, record->count,
                                                       self->arena, self->err)
                              : TB_OK;
}

static tb_status read_default(tb_avro_binder *self, const tb_field *field, const json_t *json,
                              tb_value *out)
{
    if (json_is_false(json))
        return tb_error_set(self->err, TB_INVALID,
                            "it has no field '%s', and other files disagree on the default; give "
                            "the newest Avro schema as `schema`",
                            field->name);
    if (!json && !field->type.nullable)
        return tb_error_set(self->err, TB_INVALID,
                            "it has no field '%s'; give a `schema` in which that may be null",
                            field->name);
    if (!json_is_string(json))
        return TB_OK;
    tb_bytes text = tb_bytes_of(NULL, json_string_length(json));
    if (!(text.data = tb_arena_copy(self->arena, json_string_value(json), text.size)))
        return tb_error_nomem(self->err);
    tb_json_decoder *decoder;
    TB_TRY(tb_json_decoder_new(&(tb_json_spec){.type = &field->type}, &decoder, self->err));
    tb_status status = tb_json_decode(decoder, text, self->arena, out, self->err);
    tb_json_decoder_free(decoder);
    return status;
}

static tb_status fill_missing(tb_avro_binder *self, tb_avro_node *node, const int32_t *slots,
                              const json_t *guide, const bool *is_filled)
{
    const tb_type *row = node->target;
    if (!(node->blank = tb_arena_array(self->arena, row->field_count, sizeof *node->blank)))
        return tb_error_nomem(self->err);
    for (uint32_t i = 0; i < row->field_count; i++) {
        node->blank[i] = tb_null();
        if (is_filled && !is_filled[i] && (!slots || slots[i] >= 0))
            TB_TRY(read_default(self, &row->fields[i],
                                json_object_get(child_guide(guide, i), "default"),
                                &node->blank[i]));
    }
    return TB_OK;
}

static tb_status bind_record(tb_avro_binder *self, tb_avro_node *record, const int32_t *slots,
                             bool refuses_extra_fields, const json_t *guide)
{
    const tb_type *row = record->target;
    bool *is_filled = tb_arena_array(self->arena, row->field_count, sizeof *is_filled);
    if (!is_filled)
        return tb_error_nomem(self->err);
    TB_TRY(match_fields(self, record, slots, guide, is_filled));
    for (size_t i = 0; i < record->count; i++) {
        tb_avro_node *child = &record->children[i];
        int32_t field = child->field;
        if (field < 0 && refuses_extra_fields)
            return tb_error_set(self->err, TB_INVALID,
                                "it has a field '%s' that the files sampled lack; give `schema`, "
                                "or set `ignore_extra_columns`",
                                record->names[i].data);
        if (field < 0 || (slots && slots[field] < 0))
            continue;
        tb_status status = tb_avro_bind_node(self, child, &row->fields[field].type,
                                             child_guide(guide, (size_t)field));
        if (status != TB_OK)
            return tb_error_wrap(self->err, status, "field '%s'", record->names[i].data);
    }
    return fill_missing(self, record, slots, guide, is_filled);
}

static bool is_record(const tb_avro_node *node)
{
    return node->kind == TB_AVRO_RECORD || node->kind == TB_AVRO_ANCESTOR;
}

static tb_status place_by_guide(tb_avro_binder *self, tb_avro_node *node, const json_t *guide)
{
    json_auto_t *by_name = index_listed(node->target, guide, "names");
    json_auto_t *by_alias = index_listed(node->target, guide, "aliases");
    if (!by_name || !by_alias)
        return tb_error_nomem(self->err);
    for (size_t i = 0; i < node->count; i++)
        node->children[i].field = find_listed(by_name, tb_avro_branch(&node->children[i]).name);
    for (size_t i = 0; i < node->count; i++) {
        tb_avro_node *branch = &node->children[i];
        tb_label label = tb_avro_branch(branch);
        for (size_t j = 0; branch->field < 0 && j < label.alias_count; j++) {
            int32_t member = find_listed(by_alias, label.aliases[j]);
            for (size_t other = 0; is_record(branch) && other < node->count; other++)
                member = node->children[other].field == member ? -1 : member;
            branch->field = member;
        }
    }
    return TB_OK;
}

/* By the branches' names if the STRUCT has them all; by position only if the counts agree. */
static tb_status place_by_schema(tb_avro_binder *self, tb_avro_node *node)
{
    const tb_type *row = node->target;
    tb_bytes *names = tb_arena_array(self->arena, node->count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; names && i < node->count; i++) {
        const char *name = tb_avro_branch(&node->children[i]).name, *dot = strrchr(name, '.');
        if (node->children[i].kind != TB_AVRO_NULL)
            names[count++] = tb_name_bytes(dot ? dot + 1 : name);
    }
    const int32_t *members = names ? tb_columns_match(row, names, count, self->arena) : NULL;
    if (!members)
        return tb_error_nomem(self->err);
    size_t named = 0;
    for (size_t i = 0; i < count; i++)
        named += members[i] >= 0;
    if (!named && count != row->field_count)
        return tb_error_set(self->err, TB_INVALID,
                            "its union has %zu branches, but the STRUCT %u fields; name those "
                            "after the branches, such as '%s'",
                            count, row->field_count, count ? names[0].data : "");
    for (size_t i = 0, at = 0; i < node->count; i++)
        if (node->children[i].kind != TB_AVRO_NULL)
            node->children[i].field = named ? members[at++] : (int32_t)at++;
    return TB_OK;
}

/* As the specification has it, a branch that does not fit is an error only in a record that uses
 * it. */
static tb_status bind_branch(tb_avro_binder *self, tb_avro_node *branch, const tb_type *target,
                             const json_t *guide)
{
    tb_status status = tb_avro_bind_node(self, branch, target, guide);
    if (status != TB_INVALID || tb_avro_node_kind(branch) == target->kind)
        return status;
    branch->misfit = tb_arena_strdup(self->arena, self->err->message);
    return branch->misfit ? TB_OK : tb_error_nomem(self->err);
}

static tb_status bind_members(tb_avro_binder *self, tb_avro_node *node, const json_t *guide)
{
    TB_TRY(guide ? place_by_guide(self, node, guide) : place_by_schema(self, node));
    for (uint32_t i = 0; i < node->target->field_count; i++)
        if (!node->target->fields[i].type.nullable)
            return tb_error_set(self->err, TB_INVALID,
                                "a union needs a STRUCT with a nullable field for each branch");
    for (size_t i = 0; i < node->count; i++) {
        tb_avro_node *branch = &node->children[i];
        if (branch->kind == TB_AVRO_NULL) {
            branch->field = -1;
            branch->target = node->target;
        } else if (branch->field >= 0) {
            TB_TRY(bind_branch(self, branch, &node->target->fields[branch->field].type,
                               child_guide(guide, (size_t)branch->field)));
        } else if (!(branch->misfit = tb_arena_printf(
                         self->arena, "it is a '%s', a branch of its union that the schema lacks",
                         tb_avro_branch(branch).name))) {
            return tb_error_nomem(self->err);
        }
    }
    return fill_missing(self, node, NULL, NULL, NULL);
}

static tb_status bind_union(tb_avro_binder *self, tb_avro_node *node, const json_t *guide)
{
    size_t branches = 0, records = 0;
    for (size_t i = 0; i < node->count; i++) {
        branches += node->children[i].kind != TB_AVRO_NULL;
        records += is_record(&node->children[i]);
    }
    bool is_row = node->target->kind == TB_ROW;
    if (is_row && (guide ? json_object_get(guide, "union") != NULL : branches > (records > 0)))
        return bind_members(self, node, guide);
    if (is_row && records > 1)
        return tb_error_set(self->err, TB_INVALID,
                            "it is a union of records, where the schema has one; give a `schema` "
                            "with them all");
    for (size_t i = 0; i < node->count; i++) {
        node->children[i].field = -1;
        TB_TRY(bind_branch(self, &node->children[i], node->target, guide));
    }
    return TB_OK;
}

/* Where other files have a union, this one's type is a branch that needs no index. */
static bool imply_union(tb_avro_node *node, tb_arena *arena)
{
    tb_avro_node *branch = tb_arena_alloc(arena, sizeof *branch);
    if (branch) {
        *branch = *node;
        *node = (tb_avro_node){TB_AVRO_UNION, .count = 1, .children = branch, .field = node->field,
                               .is_implied = true};
    }
    return branch != NULL;
}

/* A type has an end, so a record that contains itself is unfolded only as deep as that goes. */
static bool unfold(tb_avro_node *node, tb_arena *arena)
{
    tb_avro_node copy;
    if (!tb_avro_node_copy(node->ancestor, arena, &copy))
        return false;
    node->kind = TB_AVRO_RECORD;
    node->count = copy.count;
    node->children = copy.children;
    node->names = copy.names;
    return true;
}

/* A symbol that the reader's enum lacks is read as that enum's default. */
static bool resolve_symbols(tb_avro_node *node, const json_t *guide, tb_arena *arena)
{
    const char *fallback = json_string_value(json_object_get(guide, "default_symbol"));
    if (!fallback)
        return true;
    tb_bytes *symbols = tb_arena_array(arena, node->count, sizeof *symbols);
    if (!symbols || !(fallback = tb_arena_strdup(arena, fallback)))
        return false;
    const json_t *known = json_object_get(guide, "symbols");
    for (size_t i = 0; i < node->count; i++)
        symbols[i] =
            json_object_get(known, node->names[i].data) ? node->names[i] : tb_name_bytes(fallback);
    node->names = symbols;
    return true;
}

static bool converts(const tb_avro_node *node, tb_kind kind, tb_name_rule rule)
{
    bool is_text = node->kind == TB_AVRO_STRING || node->kind == TB_AVRO_ENUM;
    bool is_raw = node->kind == TB_AVRO_BYTES || node->kind == TB_AVRO_FIXED;
    return node->kind == TB_AVRO_NULL || tb_stored_converts(&node->stored, kind, rule) ||
           (is_raw && kind == TB_BYTES && rule == TB_NAMES_GIVEN) ||
           (is_text && !tb_kind_is_nested(kind) && rule == TB_NAMES_GIVEN);
}

static bool is_verbatim(const tb_avro_node *node, tb_kind kind)
{
    if (node->kind == TB_AVRO_INT || node->kind == TB_AVRO_LONG)
        return kind == TB_BIGINT ||
               (!node->stored.calendar && kind == TB_TIMESTAMP && node->meaning == TB_AVRO_MICROS);
    return kind == node->stored.type.kind;
}

tb_status tb_avro_bind_node(tb_avro_binder *self, tb_avro_node *node, const tb_type *target,
                            const json_t *guide)
{
    if (node->kind != TB_AVRO_UNION && node->kind != TB_AVRO_NULL && target->kind == TB_ROW &&
        json_object_get(guide, "union") && !imply_union(node, self->arena))
        return tb_error_nomem(self->err);
    node->target = target;
    if (node->kind == TB_AVRO_UNION)
        return bind_union(self, node, guide);
    node->stored = tb_avro_stored(node);
    /* Spark has never counted a timestamp without a zone in its legacy calendar. */
    if (node->stored.meaning == TB_MEANS_DATE ||
        (node->stored.meaning == TB_MEANS_INSTANT && !node->is_local))
        node->stored.calendar = self->calendar;
    tb_stored_take_options(&node->stored, target->kind, self->rule, self->times);
    node->style = tb_time_style(&self->times);
    if (!converts(node, target->kind, self->rule))
        return tb_stored_refuse(&node->stored, target->kind, self->err);
    node->is_verbatim = is_verbatim(node, target->kind);
    if ((node->kind == TB_AVRO_ANCESTOR && !unfold(node, self->arena)) ||
        (node->kind == TB_AVRO_ENUM && !resolve_symbols(node, guide, self->arena)))
        return tb_error_nomem(self->err);
    if (node->kind == TB_AVRO_RECORD)
        return bind_record(self, node, NULL, self->refuses_extra_fields, guide);
    for (size_t i = 0; node->kind >= TB_AVRO_ARRAY && i < node->count; i++)
        TB_TRY(tb_avro_bind_node(self, &node->children[i], &target->fields[i].type,
                                 child_guide(guide, i)));
    return TB_OK;
}

tb_status tb_avro_bind(tb_avro_node *record, const tb_type *row, const int32_t *slots,
                       bool refuses_extra_fields, tb_arena *arena, tb_error *err)
{
    tb_avro_wish wish = {row, TB_NAMES_GIVEN, slots, refuses_extra_fields, refuses_extra_fields};
    return tb_avro_bind_wish(record, &wish, arena, err);
}

tb_status tb_avro_bind_wish(tb_avro_node *record, const tb_avro_wish *wish, tb_arena *arena,
                            tb_error *err)
{
    tb_avro_binder self = {
        .rule = wish->rule,
        .refuses_extra_fields = wish->refuses_extra_fields,
        .calendar = wish->calendar,
        .times = wish->times,
        .arena = arena,
        .err = err,
        .stand_ins = wish->stand_ins,
        .doubts_names = wish->doubts_names,
    };
    json_auto_t *guide =
        wish->guide.size ? json_loadb(wish->guide.data, wish->guide.size, 0, NULL) : NULL;
    if (wish->guide.size && !guide)
        return tb_error_nomem(err);
    record->target = wish->row;
    TB_TRY(bind_record(&self, record, wish->slots, wish->refuses_extra_columns, guide));
    for (size_t i = 0; i < record->count; i++)
        if (record->children[i].field >= 0)
            return TB_OK;
    return tb_error_set(err, TB_INVALID, "it has none of the schema's fields; its first is '%s'",
                        record->count ? record->names[0].data : "");
}
