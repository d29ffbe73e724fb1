/* A plugin that shows what the harness and the runner do, and that fails on request. Its inputs are
 * rows whose first field is a BIGINT. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include <tiebeam/plugin.h>

#ifndef EDITION
#define EDITION 1
#endif

typedef struct options {
    uint32_t how;
    int64_t at;
    const char *marker;
    const char *other_marker;
    int64_t end;
    int64_t pause_ms;
    int64_t checkpoint_every;
} options;

static const char *const one_input[] = {"input", NULL};

static int64_t number_in(tb_value row)
{
    return row.items[0].i64;
}

static tb_status apply(tb_graph *graph, const tb_collection *input, tb_par_do_spec spec,
                       const char *schema, tb_error *err)
{
    if (schema)
        TB_TRY(tb_parse_schema(graph->host, schema, &spec.output_type, err));
    tb_set_output(graph, "output", tb_par_do(graph, spec.dofn->name, input, &spec));
    return TB_OK;
}

/* Appends a line to a file, where a test can see it while the job runs. */
static bool leave_mark(const char *path, int flags, long number)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | flags, 0600);
    if (fd < 0)
        return false;
    dprintf(fd, "%ld\n", number);
    close(fd);
    return true;
}

static tb_status stamp_process(void *self, tb_context *ctx, tb_value row, tb_error *err)
{
    (void)self;
    tb_counter_add(ctx, "stamped", 1);
    tb_distribution_add(ctx, "values", number_in(row));
    tb_value fields[] = {row.items[0], tb_text(ctx->bundle_id), tb_integer(getpid()),
                         tb_integer(getppid()), tb_integer(EDITION)};
    return tb_emit(ctx, tb_nested(fields, TB_COUNT(fields)), err);
}

static const tb_dofn stamp_dofn = {sizeof(tb_dofn), "Stamp", .process = stamp_process};

static tb_status stamp_expand(tb_graph *graph, tb_error *err)
{
    return apply(graph, graph->inputs[0], (tb_par_do_spec){&stamp_dofn},
                 "value BIGINT, bundle STRING, process BIGINT, parent BIGINT, edition BIGINT", err);
}

static const tb_transform stamp = {sizeof(tb_transform),
                                   "stamp",
                                   .doc = "Says where each value was processed.",
                                   .inputs = one_input,
                                   .expand = stamp_expand,
                                   .dofns = (const tb_dofn *const[]){&stamp_dofn, NULL}};

enum {
    REFUSE,
    BINARY_MESSAGE,
    SEGFAULT,
    OVERFLOW,
    ABORT,
    EXIT,
    KILL,
    HANG,
    STALL,
    AWAIT_MARKER,
    REFUSE_TO_FINISH,
    LOG
};

static const tb_option fault_options[] = {
    {"how", TB_OPT_CHOICE, TB_OPT_REQUIRED, offsetof(options, how), "What goes wrong.",
     .choices = (const char *const[]){"refuse", "binary_message", "segfault", "overflow", "abort",
                                      "exit", "kill", "hang", "stall", "await_marker",
                                      "refuse_to_finish", "log", NULL}},
    {"at", TB_OPT_INT, TB_OPT_REQUIRED, offsetof(options, at), "The value at which it does."},
    {"marker", TB_OPT_STRING, 0, offsetof(options, marker),
     "Do it only if this file is new, and write the process id there."},
    {"other_marker", TB_OPT_STRING, 0, offsetof(options, other_marker), "The file to await."},
    {0}};

static int recurse(volatile const char *caller) // NOLINT(misc-no-recursion)
{
    volatile char frame[256] = {*caller};
    return frame[0] ? recurse(frame) + frame[1] : 0;
}

static tb_status fault_process(void *self, tb_context *ctx, tb_value row, tb_error *err)
{
    const options *given = ctx->options;
    if (number_in(row) != given->at ||
        (given->marker && !leave_mark(given->marker, O_EXCL, getpid())))
        return tb_emit(ctx, row, err);
    switch (given->how) {
    case REFUSE:
        return tb_error_set(err, TB_INVALID, "value %ld is not welcome", (long)given->at);
    case BINARY_MESSAGE:
        return tb_error_set(err, TB_INVALID, "before \xff\xc3 after");
    case SEGFAULT:
        *(volatile char *)"a constant" = 0;
        break;
    case OVERFLOW:
        return recurse("x");
    case ABORT:
        abort();
    case EXIT:
        exit(7);
    case KILL:
        raise(SIGKILL);
        break;
    case HANG:
        for (;;)
            pause();
    case STALL:
        sleep(2);
        break;
    case AWAIT_MARKER:
        while (access(given->other_marker, F_OK) != 0)
            usleep(10000);
        break;
    case REFUSE_TO_FINISH:
        *(bool *)self = true;
        break;
    default:
        tb_log(ctx->host, TB_LOG_WARNING, "saw \xff%ld", (long)given->at);
    }
    return tb_emit(ctx, row, err);
}

static tb_status fault_finish(void *refuses, tb_context *ctx, tb_error *err)
{
    (void)ctx;
    return *(bool *)refuses ? tb_error_set(err, TB_INVALID, "it will not finish") : TB_OK;
}

static const tb_dofn fault_dofn = {sizeof(tb_dofn), "Misbehave", sizeof(bool),
                                   .process = fault_process, .finish_bundle = fault_finish};

static tb_status fault_expand(tb_graph *graph, tb_error *err)
{
    return apply(graph, graph->inputs[0], (tb_par_do_spec){&fault_dofn}, NULL, err);
}

static const tb_transform fault = {sizeof(tb_transform),
                                   "fault",
                                   .doc = "Passes rows on, but misbehaves at one.",
                                   .inputs = one_input,
                                   TB_OPTIONS(fault_options, options),
                                   .expand = fault_expand,
                                   .dofns = (const tb_dofn *const[]){&fault_dofn, NULL}};

static const tb_option count_options[] = {
    {"end", TB_OPT_INT, TB_OPT_REQUIRED, offsetof(options, end), "Counts from 0 up to this."},
    {"pause_ms", TB_OPT_INT, 0, offsetof(options, pause_ms), "Sleeps before each value."},
    {"checkpoint_every", TB_OPT_INT, 0, offsetof(options, checkpoint_every),
     "Hands the rest back to the runner after this many."},
    {0}};

static tb_status count_range(void *self, tb_context *ctx, tb_value element, tb_range *range,
                             int64_t *piece_size, tb_error *err)
{
    (void)self, (void)element, (void)piece_size, (void)err;
    *range = (tb_range){0, ((const options *)ctx->options)->end};
    return TB_OK;
}

static tb_status count_process(void *self, tb_context *ctx, tb_value element, tb_error *err)
{
    (void)self, (void)element;
    const options *given = ctx->options;
    int64_t start = tb_restriction(ctx).start;
    for (int64_t value = start; tb_claim(ctx, value); value++) {
        if (given->pause_ms)
            usleep((useconds_t)given->pause_ms * 1000);
        tb_value fields[] = {tb_integer(value), tb_integer(start)};
        TB_TRY(tb_emit(ctx, tb_nested(fields, TB_COUNT(fields)), err));
        if (value + 1 - start == given->checkpoint_every) {
            tb_resume_later(ctx, 0);
            break;
        }
    }
    return TB_OK;
}

static const tb_dofn count_dofn = {sizeof(tb_dofn), "Count", .process = count_process,
                                   .initial_range = count_range};

static tb_status count_expand(tb_graph *graph, tb_error *err)
{
    return apply(graph, tb_impulse(graph, "Start"), (tb_par_do_spec){&count_dofn},
                 "value BIGINT, range_start BIGINT", err);
}

static const tb_transform count = {sizeof(tb_transform),
                                   "count",
                                   .doc = "One restriction, which only a split can divide.",
                                   TB_OPTIONS(count_options, options),
                                   .expand = count_expand,
                                   .dofns = (const tb_dofn *const[]){&count_dofn, NULL}};

static tb_status total_process(void *self, tb_context *ctx, tb_value row, tb_error *err)
{
    (void)self;
    tb_value side;
    tb_cursor *cursor;
    TB_TRY(tb_side_input(ctx, 0, &side, err));
    TB_TRY(tb_cursor_open(ctx, side, &cursor, err));
    tb_value fields[] = {row.items[0], tb_integer(0)};
    for (size_t size = 1; size;) {
        const tb_value *page;
        TB_TRY(tb_cursor_next(ctx, cursor, &page, &size, err));
        for (size_t i = 0; i < size; i++)
            fields[1].i64 += number_in(page[i]);
    }
    return tb_emit(ctx, tb_nested(fields, TB_COUNT(fields)), err);
}

static const tb_dofn total_dofn = {sizeof(tb_dofn), "Total", .process = total_process};

static tb_status total_expand(tb_graph *graph, tb_error *err)
{
    tb_par_do_spec spec = {&total_dofn, .side_inputs = &(tb_side_spec){graph->inputs[1]},
                           .side_input_count = 1};
    return apply(graph, graph->inputs[0], spec, "value BIGINT, total BIGINT", err);
}

static const tb_transform side_total = {sizeof(tb_transform),
                                        "side_total",
                                        .doc = "Pairs each value with the sum of a side input.",
                                        .inputs = (const char *const[]){"main", "side", NULL},
                                        .expand = total_expand,
                                        .dofns = (const tb_dofn *const[]){&total_dofn, NULL}};

static const tb_option commit_options[] = {
    {"marker", TB_OPT_STRING, TB_OPT_REQUIRED, offsetof(options, marker),
     "Gains a line for each value whose bundle was finalized."},
    {0}};

static tb_status commit_process(void *self, tb_context *ctx, tb_value row, tb_error *err)
{
    (void)self;
    TB_TRY(tb_request_finalize(ctx, tb_bytes_of(&row.items[0].i64, sizeof(int64_t)), err));
    return tb_emit(ctx, row, err);
}

static tb_status commit_finalize(tb_host *host, const void *given, tb_bytes token, tb_error *err)
{
    (void)host;
    int64_t value;
    memcpy(&value, token.data, sizeof value);
    const char *path = ((const options *)given)->marker;
    return leave_mark(path, 0, value) ? TB_OK : tb_error_set(err, TB_IO, "cannot write %s", path);
}

static const tb_dofn commit_dofn = {sizeof(tb_dofn), "Commit", .process = commit_process,
                                    .finalize = commit_finalize};

static tb_status commit_expand(tb_graph *graph, tb_error *err)
{
    return apply(graph, graph->inputs[0], (tb_par_do_spec){&commit_dofn, .finalizes = true}, NULL,
                 err);
}

static const tb_transform commit = {sizeof(tb_transform),
                                    "commit",
                                    .doc = "Records each value once its bundle is durable.",
                                    .inputs = one_input,
                                    TB_OPTIONS(commit_options, options),
                                    .expand = commit_expand,
                                    .dofns = (const tb_dofn *const[]){&commit_dofn, NULL}};

const tb_plugin tiebeam_plugin = {
    sizeof(tb_plugin), TB_ABI_VERSION, "probe",
    (const tb_transform *const[]){&stamp, &fault, &count, &side_total, &commit, NULL}};
