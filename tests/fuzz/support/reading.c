#include "support/reading.h"

#include "common/print.h"
#include "files/rig.h"
#include "support/values.h"

enum {
    /* An Avro record may take no bytes, so a small file can hold millions. */
    MOST_VALUES = 1 << 14,
};

/* What was emitted, as JSON: the rows, and the bad rows. */
typedef struct emitted {
    tb_buffer outputs[2];
    size_t value_count;
} emitted;

static emitted *receiver;

void add_file_parts(tb_bytes input, tb_arena *arena)
{
    static const char *const paths[] = {"/data/k=1/a", "/data/k=1/b", "/data/k=x%20y/c"};
    tb_bytes content;
    for (size_t i = 0; i < TB_COUNT(paths) && next_part(&input, PART_FILE, arena, &content); i++)
        add_file(paths[i], content);
}

static tb_status emit(tb_context *ctx, uint32_t output, tb_value row, int64_t timestamp_ms,
                      tb_error *err)
{
    (void)timestamp_ms;
    if ((receiver->value_count += row.size + 1) > MOST_VALUES)
        return tb_error_set(err, TB_CANCELLED, "that is enough");
    require_valid(&ctx->output_types[output], row);
    tb_print_json(&ctx->output_types[output], row, &receiver->outputs[output]);
    return TB_OK;
}

static tb_status emit_batch(tb_context *ctx, uint32_t output, const tb_batch *batch, tb_error *err)
{
    for (size_t i = 0; i < batch->count; i++)
        TB_TRY(emit(ctx, output, batch->values[i], 0, err));
    return TB_OK;
}

void parse_options(tb_bytes input, const char *path, tb_arena *arena, tb_setting out[MOST_SETTINGS])
{
    size_t count = 0;
    out[count++] = (tb_setting){"path", path};
    for (tb_bytes text;
         count + 1 < MOST_SETTINGS && next_part(&input, PART_OPTION, arena, &text);) {
        char *name = present(tb_arena_copy(arena, text.data, text.size));
        char *equals = strchr(name, '=');
        if (equals) {
            *equals = '\0';
            out[count++] = (tb_setting){name, equals + 1};
        }
    }
    out[count] = (tb_setting){NULL};
}

/* Reads a task in the pieces between `cuts`. The first is cut short while it is read, the second
 * has a new reader, and the third follows on in that reader. */
static tb_status read_pieces(test_rig *rig, tb_value task, const int64_t *cuts, size_t piece_count,
                             emitted *out, tb_error *err)
{
    static tb_context_calls calls;
    rig_step *step = NULL;
    receiver = out;
    for (size_t i = 0; i < piece_count; i++) {
        if (i < 2) {
            step = rig_start(rig, "read");
            calls = *step->ctx.calls;
            calls.emit = emit;
            calls.emit_batch = emit_batch;
            step->ctx.calls = &calls;
        }
        tb_range range = {cuts[i], cuts[i ? i + 1 : piece_count]};
        TB_TRY(rig_read(step, task, range, cuts[i + 1], err));
    }
    return TB_OK;
}

static void compare_split(test_rig *rig, tb_value task, int64_t size, uint64_t seed, emitted *whole)
{
    tb_error err;
    emitted split = {0};
    long long first = (long long)draw(&seed, (size_t)size + 1);
    long long second = first + (long long)draw(&seed, (size_t)(size - first) + 1);
    require(read_pieces(rig, task, (int64_t[]){0, first, second, size}, 3, &split, &err) == TB_OK,
            "cuts at %lld and %lld gave: %s", first, second, err.message);
    for (size_t i = 0; i < TB_COUNT(split.outputs); i++) {
        tb_buffer *got = &split.outputs[i], *expected = &whole->outputs[i];
        require(tb_bytes_equal(tb_buffer_bytes(got), tb_buffer_bytes(expected)),
                "cuts at %lld and %lld gave\n%.*s\nnot\n%.*s", first, second, (int)got->size,
                got->data, (int)expected->size, expected->data);
        tb_buffer_deinit(&split.outputs[i]);
    }
}

static void read_task(test_rig *rig, const tb_dofn *reader, tb_value task, bool compares_splits,
                      uint64_t seed)
{
    tb_error err;
    tb_range all;
    int64_t piece_size;
    require_ok(reader->initial_range(NULL, NULL, task, &all, &piece_size, &err));
    emitted whole = {0};
    if (read_pieces(rig, task, (int64_t[]){0, all.end}, 1, &whole, &err) == TB_OK &&
        compares_splits)
        compare_split(rig, task, all.end, seed, &whole);
    for (size_t i = 0; i < TB_COUNT(whole.outputs); i++)
        tb_buffer_deinit(&whole.outputs[i]);
}

void read_files(const char *transform, tb_bytes input, bool compares_splits, tb_arena *arena)
{
    tb_setting settings[MOST_SETTINGS];
    parse_options(input, "/data", arena, settings);
    /* A filter is another transform, which the rig cannot apply. */
    for (const tb_setting *setting = settings; setting->name; setting++)
        if (strcmp(setting->name, "filter") == 0)
            return;
    test_rig rig;
    tb_error err;
    if (rig_expand(&rig, transform, settings, NULL, NULL, &err) == TB_OK) {
        rig_step *plan = rig_start(&rig, "plan");
        if (rig_process(plan, tb_text(""), &err) == TB_OK && plan->emitted.size > 0) {
            uint64_t seed = 0;
            for (size_t i = 0; i < input.size; i++)
                seed = seed * 31 + (uint8_t)input.data[i];
            read_task(&rig, plan[1].dofn, *(tb_value *)plan->emitted.data, compares_splits, seed);
        }
    }
    rig_deinit(&rig);
}
