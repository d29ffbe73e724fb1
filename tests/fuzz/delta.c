/* The Delta log: replaying it, planning a read and describing the table, and each live file's
 * partition values, statistics and deletion vector. Parquet is Arrow's to parse, and is left out.
 */
#include <endian.h>
#include <zlib.h>

#include "common/arena_printf.h"
#include "delta/deletion_vector.h"
#include "delta/partition.h"
#include "delta/stats_bounds.h"
#include "files/rig.h"
#include "support/reading.h"
#include "support/values.h"

enum {
    /* PART_OPTION is for read_delta, and each PART_FILE is the next commit. */
    PART_OTHER_FILE = 3, /* Repeated: its name in the log's folder, then its content. */
    PART_BITMAP = 4,     /* Framed here as a deletion vector, so that its checksum is right. */
};

static void add_log(tb_bytes input, tb_arena *arena)
{
    tb_bytes rest = input, file;
    for (int version = 0; next_part(&rest, PART_FILE, arena, &file); version++)
        add_file(present(tb_arena_printf(arena, "/table/_delta_log/%020d.json", version)), file);
    while (next_part(&input, PART_OTHER_FILE, arena, &file))
        add_file(present(tb_arena_printf(arena, "/table/_delta_log/%s", text_part(file, 1, arena))),
                 part(file, 2, arena));
}

static void run_first_step(const char *transform, const tb_setting *settings)
{
    test_rig rig;
    tb_error err;
    if (rig_expand(&rig, transform, settings, NULL, &tiebeam_plugin, &err) == TB_OK) {
        rig_step *step = rig_start(&rig, rig.steps[0].dofn->name);
        tb_status status = rig_process(step, tb_text(""), &err);
        require(status != TB_NOMEM, "%s: %s", transform, err.message);
    }
    rig_deinit(&rig);
}

static void load_vector(tb_delta_table *table, const json_t *add)
{
    tb_error err;
    tb_delta_vector vector = {0};
    tb_status status = tb_delta_vector_load(table, add, &vector, &err);
    require(status != TB_NOMEM, "%s", err.message);
    /* Also after a failure, since a count that matches is too much to ask of chance. */
    for (int64_t row = 0; row < INT64_C(1) << 33; row = 2 * row + 1)
        tb_delta_vector_has(&vector, row);
    tb_delta_vector_deinit(&vector);
}

static void load_framed_vector(tb_delta_table *table, tb_bytes bitmap, tb_arena *arena)
{
    uint32_t size = htobe32((uint32_t)bitmap.size);
    uint32_t sum = htobe32((uint32_t)crc32_z(0, (const Bytef *)bitmap.data, bitmap.size));
    char *frame = present(tb_arena_alloc(arena, bitmap.size + 8));
    memcpy(mempcpy(mempcpy(frame, &size, 4), bitmap.data, bitmap.size), &sum, 4);
    add_file("/table/vector", tb_bytes_of(frame, bitmap.size + 8));
    json_auto_t *add =
        json_pack("{s{ss ss si si}}", "deletionVector", "storageType", "p", "pathOrInlineDv",
                  "vector", "sizeInBytes", (int)bitmap.size, "cardinality", 3);
    load_vector(table, add);
}

static void inspect_file(tb_delta_table *table, const tb_delta_schema *schema, const json_t *add,
                         tb_arena *arena)
{
    tb_error err;
    const char *text = tb_json_text(add, "stats");
    json_auto_t *stats = text ? json_loads(text, JSON_ALLOW_NUL, NULL) : NULL;
    for (uint32_t i = 0; i < schema->row.field_count; i++) {
        const tb_field *field = &schema->physical.fields[i];
        tb_value value;
        if (tb_delta_check_column(schema, i, &err) != TB_OK)
            continue;
        if (!schema->is_partition[i])
            tb_delta_stats_bounds(stats, field, arena);
        else if (tb_delta_partition_value(field, add, arena, &value, &err) == TB_OK)
            require_valid(&schema->row.fields[i].type, value);
    }
    load_vector(table, add);
}

static void inspect_files(tb_delta_table *table, tb_arena *arena)
{
    tb_error err;
    tb_delta_log log;
    tb_delta_snapshot snapshot = {0};
    tb_delta_schema schema;
    if (tb_delta_load_existing(table, TB_DELTA_ALL_FILES, &log, &snapshot, &err) == TB_OK &&
        tb_delta_schema_read(snapshot.metadata,
                             tb_delta_column_mapping(snapshot.protocol, snapshot.metadata), arena,
                             &schema, &err) == TB_OK) {
        json_t *files = snapshot.files;
        for (void *at = json_object_iter(files); at; at = json_object_iter_next(files, at))
            inspect_file(table, &schema, json_object_iter_value(at), arena);
    }
    tb_delta_snapshot_deinit(&snapshot);
}

void fuzz(tb_bytes input, tb_arena *arena)
{
    static const char *const describers[] = {"delta_detail", "delta_history"};
    tb_setting settings[MOST_SETTINGS];
    parse_options(input, "/table", arena, settings);
    add_log(input, arena);
    run_first_step("read_delta", settings);
    run_first_step(describers[input.size % 2], (tb_setting[]){settings[0], {NULL}});

    tb_error err;
    tb_scope scope;
    tb_registry *registry = present(tb_registry_new());
    tb_scope_init(&scope, registry);
    tb_delta_table table = {0};
    tb_delta_location location = {"/table"};
    require_ok(tb_delta_table_init(&table, &scope.host, &location, &err));
    load_framed_vector(&table, part(input, PART_BITMAP, arena), arena);
    inspect_files(&table, arena);
    tb_delta_table_deinit(&table);
    tb_scope_deinit(&scope);
    tb_registry_free(registry);
}
