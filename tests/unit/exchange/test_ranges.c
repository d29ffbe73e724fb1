/* The range exchange, through a transform that outputs each row with the number of its task. */
#include <endian.h>
#include <tiebeam/test.h>

#include "exchange/keys.h"
#include "exchange/ranges.h"
#include "unit.h"

enum {
    KEY,
    ID,
    TASK,
    MOST_TASKS = 64,
    ROW_BYTES = 32
};

static const tb_field placed[] = {{"key", {TB_BYTES}}, {"id", {TB_BIGINT}}, {"task", {TB_BIGINT}}};
static const tb_type given = {TB_ROW, .field_count = 2, .fields = placed};

typedef struct place_step {
    tb_context *ctx;
    tb_block_reader *reader;
    tb_buffer block;
    uint32_t task;
} place_step;

static tb_status place_rows(void *self, const tb_value *rows, size_t count, tb_error *err)
{
    place_step *step = self;
    for (size_t i = 0; i < count; i++) {
        tb_value fields[] = {rows[i].items[KEY], rows[i].items[ID], tb_integer(step->task)};
        TB_TRY(tb_emit(step->ctx, tb_nested(fields, 3), err));
    }
    return TB_OK;
}

static tb_status place_message(void *self, tb_message message, tb_error *err)
{
    place_step *step = self;
    tb_bytes block;
    assert_int_equal(message.tag, 0);
    TB_TRY(tb_message_open(step->ctx, message, &step->block, &block, err));
    return tb_block_visit(step->reader, block, place_rows, step, err);
}

static tb_status place_task(void *self, tb_context *ctx, tb_value task, tb_error *err)
{
    (void)self;
    assert_true(tb_task_number(task) < tb_task_range_count(task));
    place_step step = {ctx, tb_block_reader_new(&given, NULL), .task = tb_task_number(task)};
    tb_status status = tb_receive(ctx, task.items[1], place_message, &step, err);
    tb_block_reader_free(step.reader);
    tb_buffer_deinit(&step.block);
    return status;
}

static const tb_dofn place_dofn = {sizeof(tb_dofn), "place", .process = place_task};

static tb_status expand(tb_graph *graph, tb_error *err)
{
    const tb_collection *tasks;
    TB_TRY(
        tb_exchange_ranges(graph, graph->options, graph->inputs, graph->input_count, &tasks, err));
    tb_par_do_spec step = {&place_dofn, tb_nested_type(TB_ROW, placed, 3)};
    tb_set_output(graph, "output", tb_par_do(graph, "Place", tasks, &step));
    return TB_OK;
}

static const tb_option options[] = {
    {.name = "num_partitions",
     .type = TB_OPT_MAYBE_INT,
     .offset = offsetof(tb_exchange_settings, num_partitions),
     .doc = "Ranges."},
    {.name = "target_task_bytes",
     .type = TB_OPT_INT,
     .offset = offsetof(tb_exchange_settings, target_task_bytes),
     .fallback = "67108864",
     .doc = "Of a range."},
    {0},
};

static const tb_transform place = {
    sizeof(tb_transform),
    "place",
    .doc = "Says which range each row is in.",
    .inputs = (const char *const[]){"*", NULL},
    TB_OPTIONS(options, tb_exchange_settings),
    .expand = expand,
    .dofns = (const tb_dofn *const[]){TB_RANGE_DOFNS, &place_dofn, NULL},
};

static const tb_plugin plugin = {sizeof(tb_plugin), TB_ABI_VERSION, "ranges",
                                 (const tb_transform *const[]){&place, NULL}};

typedef uint64_t key_maker(uint64_t id);

static uint64_t rising(uint64_t id)
{
    return id;
}

static uint64_t scattered(uint64_t id)
{
    return tb_hash_integer(id);
}

static uint64_t mostly_one_key(uint64_t id)
{
    return id % 10 < 7 ? UINT64_MAX / 3 : tb_hash_integer(id);
}

static uint64_t three_keys(uint64_t id)
{
    return id % 3;
}

typedef struct sort {
    const char *option, *value;
    key_maker *key_of;
    size_t rows;
    size_t inputs;     /* Each is sampled apart, as a bundle is. */
    size_t key_prefix; /* Bytes that all keys share. */
} sort;

typedef struct outcome {
    size_t tasks;
    double largest_to_mean;
} outcome;

static tb_test *run(sort given_sort)
{
    tb_test *test = tb_test_new(&plugin, "place");
    if (given_sort.option)
        tb_test_option(test, given_sort.option, given_sort.value);
    char *key = calloc(given_sort.key_prefix + 8, 1);
    assert_non_null(key);
    for (size_t input = 0, id = 0; input < given_sort.inputs; input++) {
        char tag[32];
        snprintf(tag, sizeof tag, "in%zu", input);
        tb_test_input(test, tag, "key BYTES NOT NULL, id BIGINT");
        for (; id < given_sort.rows * (input + 1) / given_sort.inputs; id++) {
            uint64_t number = htobe64(given_sort.key_of(id));
            memcpy(key + given_sort.key_prefix, &number, sizeof number);
            tb_value fields[] = {tb_blob(key, given_sort.key_prefix + 8), tb_integer((int64_t)id)};
            tb_test_add(test, tb_nested(fields, 2));
        }
    }
    free(key);
    tb_error err;
    assert_ok(tb_test_run(test, &err));
    return test;
}

/* Checks that each row comes once, and that the tasks are in the order of their keys. */
static outcome sorted(sort given_sort)
{
    tb_test *test = run(given_sort);
    assert_int_equal(tb_test_count(test, "output"), given_sort.rows);
    bool *seen = calloc(given_sort.rows + 1, sizeof *seen);
    assert_non_null(seen);
    uint64_t least[MOST_TASKS] = {0}, most[MOST_TASKS] = {0};
    size_t rows[MOST_TASKS] = {0};
    for (size_t i = 0; i < given_sort.rows; i++) {
        const tb_value *fields = tb_test_at(test, "output", i)->value.items;
        int64_t task = fields[TASK].i64, id = fields[ID].i64;
        assert_in_range(task, 0, MOST_TASKS - 1);
        assert_false(seen[id]);
        seen[id] = true;
        uint64_t key = given_sort.key_of((uint64_t)id);
        least[task] = !rows[task] || key < least[task] ? key : least[task];
        most[task] = key > most[task] ? key : most[task];
        rows[task]++;
    }
    outcome out = {0};
    size_t largest = 0;
    uint64_t passed = 0;
    for (size_t task = 0; task < MOST_TASKS; task++) {
        if (!rows[task])
            continue;
        assert_true(least[task] >= passed);
        passed = most[task];
        largest = rows[task] > largest ? rows[task] : largest;
        out.tasks++;
    }
    out.largest_to_mean = out.tasks ? (double)(largest * out.tasks) / (double)given_sort.rows : 0;
    free(seen);
    tb_test_free(test);
    return out;
}

static void ranges_are_ordered_and_even_whatever_the_keys(void **state)
{
    (void)state;
    key_maker *const makers[] = {rising, scattered, mostly_one_key, three_keys};
    for (size_t i = 0; i < TB_COUNT(makers); i++) {
        for (size_t inputs = 1; inputs <= 20; inputs += 19) {
            outcome out = sorted((sort){"num_partitions", "7", makers[i], 40000, inputs});
            assert_int_equal(out.tasks, 7);
            if (out.largest_to_mean > 1.1)
                stop_test("keys %zu, %zu inputs: %.2f", i, inputs, out.largest_to_mean);
        }
    }
}

static void a_small_result_is_one_range(void **state)
{
    (void)state;
    assert_int_equal(sorted((sort){NULL, NULL, scattered, 5000, 3}).tasks, 1);
}

static void there_is_a_range_for_each_target_of_bytes(void **state)
{
    (void)state;
    char target[32];
    snprintf(target, sizeof target, "%d", 1000 * ROW_BYTES);
    outcome out = sorted((sort){"target_task_bytes", target, mostly_one_key, 20000, 4});
    assert_int_equal(out.tasks, 20);
    assert_true(out.largest_to_mean < 1.2);
}

static void few_rows_or_none_need_few_tasks(void **state)
{
    (void)state;
    assert_int_equal(sorted((sort){"num_partitions", "7", rising, 0, 2}).tasks, 0);
    assert_int_equal(sorted((sort){"num_partitions", "7", rising, 3, 2}).tasks, 3);
}

static void long_keys_stay_in_order(void **state)
{
    (void)state;
    assert_int_equal(sorted((sort){"num_partitions", "4", scattered, 500, 2, 1000}).tasks, 4);
    /* Samples keep too little of these to tell them apart. */
    assert_int_equal(sorted((sort){"num_partitions", "4", scattered, 500, 2, 5000}).tasks, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_are_ordered_and_even_whatever_the_keys),
        cmocka_unit_test(a_small_result_is_one_range),
        cmocka_unit_test(there_is_a_range_for_each_target_of_bytes),
        cmocka_unit_test(few_rows_or_none_need_few_tasks),
        cmocka_unit_test(long_keys_stay_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
