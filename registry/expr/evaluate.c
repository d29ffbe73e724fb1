/* Walking a tree over the selected rows. */
#include "columns/to_rows.h"
#include "expr/builtin.h"
#include "expr/column_arithmetic.h"

static const tb_value null_value = {.is_null = true};

void tb_evaluation_deinit(tb_evaluation *evaluation)
{
    tb_arena_deinit(&evaluation->arena);
    tb_buffer_deinit(&evaluation->text);
}

tb_selection tb_evaluation_start(tb_evaluation *evaluation, const tb_value *rows, size_t count)
{
    tb_arena_reset(&evaluation->arena);
    evaluation->rows = rows;
    evaluation->columns = NULL;
    evaluation->count = count < TB_BATCH_ROWS ? (uint32_t)count : TB_BATCH_ROWS;
    evaluation->row_errors = NULL;
    evaluation->failure = TB_OK;
    for (; evaluation->numbered < evaluation->count; evaluation->numbered++)
        evaluation->numbers[evaluation->numbered] = (uint16_t)evaluation->numbered;
    return (tb_selection){evaluation->numbers, evaluation->count};
}

tb_selection tb_evaluation_start_columns(tb_evaluation *evaluation, const tb_arrow_array *batch,
                                         size_t start)
{
    tb_selection all = tb_evaluation_start(evaluation, NULL, (size_t)batch->length - start);
    evaluation->columns = batch;
    evaluation->first_row = batch->offset + (int64_t)start;
    evaluation->may_overflow = false;
    return all;
}

void *tb_evaluation_alloc(tb_evaluation *evaluation, size_t size)
{
    void *memory = tb_arena_alloc(&evaluation->arena, size);
    if (!memory)
        evaluation->failure = tb_error_nomem(&evaluation->error);
    return memory;
}

tb_status tb_evaluation_failure(const tb_evaluation *evaluation, tb_error *err)
{
    if (evaluation->failure != TB_OK)
        *err = evaluation->error;
    return evaluation->failure;
}

tb_status tb_evaluation_check(const tb_evaluation *evaluation, tb_error *err)
{
    TB_TRY(tb_evaluation_failure(evaluation, err));
    for (uint32_t row = 0; evaluation->row_errors && row < evaluation->count; row++)
        if (evaluation->row_errors[row])
            return tb_error_set(err, TB_INVALID, "%s", evaluation->row_errors[row]);
    return TB_OK;
}

static uint16_t *new_row_numbers(tb_evaluation *evaluation, tb_selection selection)
{
    return tb_evaluation_alloc(evaluation, selection.count * sizeof(uint16_t));
}

/* Both avoid a branch, which would be mispredicted on most data. */
static bool is_true(const tb_value *value)
{
    return !value->is_null & (value->i64 != 0);
}

static bool is_false(const tb_value *value)
{
    return !value->is_null & (value->i64 == 0);
}

static void copy_selected(tb_vector from, tb_selection selection, tb_value *out)
{
    TB_FOR_SELECTED (row, selection)
        out[row] = *tb_vector_at(from, row);
}

/* Taken before a condition. Each node has a vector for the whole batch, so a generated CASE or OR
 * would take gigabytes if its conditions kept theirs once they had been read. */
typedef struct mark {
    tb_arena arena;
    size_t errors_kept;
} mark;

static mark mark_of(const tb_evaluation *evaluation)
{
    return (mark){evaluation->arena, evaluation->errors_kept};
}

/* The newest chunk is kept, so that the next condition need not allocate. */
static void free_since(tb_evaluation *evaluation, const mark *start)
{
    if (evaluation->errors_kept != start->errors_kept || evaluation->failure != TB_OK)
        return;
    tb_arena *arena = &evaluation->arena;
    tb_arena_chunk *newest = arena->chunk, *marked = start->arena.chunk;
    arena->used = newest == marked ? start->arena.used : 0;
    while (newest != marked && newest->previous != marked) {
        tb_arena_chunk *spent = newest->previous;
        newest->previous = spent->previous;
        arena->reserved_bytes -= spent->capacity;
        free(spent);
    }
}

/* Each term sees only the rows that those before it left undecided. */
static void evaluate_logic(const tb_expr *expr, tb_evaluation *evaluation, tb_selection open,
                           tb_value *out)
{
    bool decisive = expr->kind == TB_EXPR_OR;
    uint16_t *rest = new_row_numbers(evaluation, open);
    TB_FOR_SELECTED (row, open)
        out[row] = tb_integer(!decisive);
    for (uint32_t i = 0; rest && i < expr->arg_count && open.count; i++) {
        mark start = mark_of(evaluation);
        tb_vector term = tb_expr_evaluate(expr->args[i], evaluation, open);
        uint32_t count = 0;
        TB_FOR_SELECTED (row, open) {
            const tb_value *value = tb_vector_at(term, row);
            bool decides = decisive ? is_true(value) : is_false(value);
            out[row].i64 = decides == decisive;
            out[row].is_null = (out[row].is_null | value->is_null) & !decides;
            rest[count] = (uint16_t)row;
            count += !decides;
        }
        free_since(evaluation, &start);
        open = (tb_selection){rest, count};
    }
}

static void evaluate_case(const tb_expr *expr, tb_evaluation *evaluation, tb_selection open,
                          tb_value *out)
{
    uint16_t *rest = new_row_numbers(evaluation, open);
    uint16_t *taken = new_row_numbers(evaluation, open);
    if (!rest || !taken)
        return;
    for (uint32_t i = 0; i + 1 < expr->arg_count && open.count; i += 2) {
        mark start = mark_of(evaluation);
        tb_vector condition = tb_expr_evaluate(expr->args[i], evaluation, open);
        tb_selection branch = {taken, 0};
        uint32_t count = 0;
        TB_FOR_SELECTED (row, open) {
            bool holds = is_true(tb_vector_at(condition, row));
            taken[branch.count] = rest[count] = (uint16_t)row;
            branch.count += holds;
            count += !holds;
        }
        free_since(evaluation, &start);
        copy_selected(tb_expr_evaluate(expr->args[i + 1], evaluation, branch), branch, out);
        open = (tb_selection){rest, count};
    }
    copy_selected(tb_expr_evaluate(expr->args[expr->arg_count - 1], evaluation, open), open, out);
}

static void evaluate_coalesce(const tb_expr *expr, tb_evaluation *evaluation, tb_selection open,
                              tb_value *out)
{
    uint16_t *rest = new_row_numbers(evaluation, open);
    for (uint32_t i = 0; rest && i < expr->arg_count && open.count; i++) {
        tb_vector candidate = tb_expr_evaluate(expr->args[i], evaluation, open);
        uint32_t count = 0;
        TB_FOR_SELECTED (row, open) {
            out[row] = *tb_vector_at(candidate, row);
            rest[count] = (uint16_t)row;
            count += out[row].is_null;
        }
        open = (tb_selection){rest, count};
    }
}

static void evaluate_try(const tb_expr *expr, tb_evaluation *evaluation, tb_selection selection,
                         tb_value *out)
{
    const char **earlier_errors = evaluation->row_errors;
    evaluation->row_errors = NULL;
    tb_vector attempt = tb_expr_evaluate(expr->args[0], evaluation, selection);
    const char **errors = evaluation->row_errors;
    TB_FOR_SELECTED (row, selection)
        out[row] = errors && errors[row] ? tb_null() : *tb_vector_at(attempt, row);
    evaluation->row_errors = earlier_errors;
}

static void run_scalar(tb_site *site, const tb_vector *args, tb_selection selection, tb_value *out)
{
    const tb_builtin *function = site->expr->function;
    uint32_t count = site->expr->arg_count;
    bool takes_nulls = function->flags & TB_TAKES_NULLS;
    tb_value *values = tb_evaluation_alloc(site->evaluation, count * sizeof *values);
    if (!values)
        return;
    TB_FOR_SELECTED (row, selection) {
        bool has_null = false;
        for (uint32_t i = 0; i < count; i++) {
            values[i] = *tb_vector_at(args[i], row);
            has_null |= values[i].is_null;
        }
        site->row = row;
        out[row] = has_null && !takes_nulls ? tb_null() : function->scalar(site, values);
    }
}

static void member_kernel(tb_site *site, const tb_vector *args, tb_selection selection,
                          tb_value *out)
{
    TB_FOR_SELECTED (row, selection) {
        const tb_value *owner = tb_vector_at(args[0], row);
        out[row] = owner->is_null ? tb_null() : owner->items[site->expr->field];
    }
}

static void truth_kernel(tb_site *site, const tb_vector *args, tb_selection selection,
                         tb_value *out)
{
    bool negates = site->expr->kind == TB_EXPR_NOT;
    TB_FOR_SELECTED (row, selection) {
        const tb_value *value = tb_vector_at(args[0], row);
        out[row] = tb_integer(negates ? is_false(value) : value->is_null);
        out[row].is_null = negates & value->is_null;
    }
}

static tb_kernel *kernel_of(const tb_expr *expr)
{
    switch (expr->kind) {
    case TB_EXPR_MEMBER:
        return member_kernel;
    case TB_EXPR_CAST:
        return tb_cast_kernel;
    case TB_EXPR_COMPARE:
        return tb_compare_kernel;
    case TB_EXPR_IN:
        return tb_in_kernel;
    case TB_EXPR_IS_NULL:
    case TB_EXPR_NOT:
        return truth_kernel;
    default:
        return expr->function->kernel ? expr->function->kernel : run_scalar;
    }
}

/* For the nodes that need all of their arguments at every row. */
static void evaluate_strict(const tb_expr *expr, tb_evaluation *evaluation, tb_selection selection,
                            tb_value *out)
{
    uint32_t count = expr->kind == TB_EXPR_IN ? 1 : expr->arg_count;
    tb_vector *args = tb_evaluation_alloc(evaluation, count * sizeof *args);
    if (!args)
        return;
    for (uint32_t i = 0; i < count; i++)
        args[i] = tb_expr_evaluate(expr->args[i], evaluation, selection);
    tb_site site = {expr, evaluation, 0};
    kernel_of(expr)(&site, args, selection, out);
}

static void gather_field(const tb_expr *expr, tb_evaluation *evaluation, tb_selection selection,
                         tb_value *out)
{
    const tb_value *rows = evaluation->rows;
    uint32_t field = expr->field;
    if (!evaluation->columns) {
        TB_FOR_SELECTED (row, selection)
            out[row] = rows[row].items[field];
    } else if (!tb_array_to_values(&expr->type, evaluation->columns->children[field],
                                   evaluation->first_row, evaluation->count, out, 1,
                                   &evaluation->arena)) {
        evaluation->failure = tb_error_nomem(&evaluation->error);
    }
}

tb_vector tb_expr_evaluate(const tb_expr *expr, tb_evaluation *evaluation, tb_selection selection)
{
    if (expr->kind == TB_EXPR_LITERAL)
        return tb_constant_vector(&expr->value);
    bool is_needed = selection.count > 0 && evaluation->failure == TB_OK;
    tb_value *out =
        is_needed ? tb_evaluation_alloc(evaluation, evaluation->count * sizeof *out) : NULL;
    if (!out)
        return tb_constant_vector(&null_value);

    if (expr->kind == TB_EXPR_FIELD)
        gather_field(expr, evaluation, selection, out);
    else if (expr->kind == TB_EXPR_AND || expr->kind == TB_EXPR_OR)
        evaluate_logic(expr, evaluation, selection, out);
    else if (expr->kind == TB_EXPR_CASE)
        evaluate_case(expr, evaluation, selection, out);
    else if (expr->kind == TB_EXPR_COALESCE)
        evaluate_coalesce(expr, evaluation, selection, out);
    else if (expr->kind == TB_EXPR_TRY)
        evaluate_try(expr, evaluation, selection, out);
    else if (!tb_compute_columns(expr, evaluation, selection, out))
        evaluate_strict(expr, evaluation, selection, out);
    return evaluation->failure == TB_OK ? tb_vector_of(out) : tb_constant_vector(&null_value);
}

/* `kept` may be the selection's own rows. */
static tb_selection select_into(const tb_expr *condition, tb_evaluation *evaluation,
                                tb_selection selection, uint16_t *kept)
{
    if (condition->kind == TB_EXPR_AND) {
        for (uint32_t i = 0; i < condition->arg_count; i++)
            selection = select_into(condition->args[i], evaluation, selection, kept);
        return selection;
    }
    mark start = mark_of(evaluation);
    tb_vector verdicts = tb_expr_evaluate(condition, evaluation, selection);
    uint32_t count = 0;
    TB_FOR_SELECTED (row, selection) {
        kept[count] = (uint16_t)row;
        count += is_true(tb_vector_at(verdicts, row));
    }
    free_since(evaluation, &start);
    return (tb_selection){kept, count};
}

tb_selection tb_expr_select(const tb_expr *condition, tb_evaluation *evaluation,
                            tb_selection selection)
{
    uint16_t *kept = new_row_numbers(evaluation, selection);
    return kept ? select_into(condition, evaluation, selection, kept) : (tb_selection){NULL, 0};
}

tb_value *tb_projection_evaluate(const tb_projection *projection, tb_evaluation *evaluation,
                                 tb_selection selection)
{
    size_t width = projection->count;
    tb_value *rows = tb_evaluation_alloc(evaluation, selection.count * (width + 1) * sizeof *rows);
    if (!rows)
        return NULL;
    tb_value *cells = rows + selection.count;
    for (size_t i = 0; i < selection.count; i++)
        rows[i] = tb_nested(cells + i * width, width);

    for (size_t column = 0; column < width; column++) {
        const tb_expr *expr = projection->exprs[column];
        if (expr->kind == TB_EXPR_FIELD) {
            uint32_t field = expr->field;
            for (size_t i = 0; i < selection.count; i++)
                cells[i * width + column] = evaluation->rows[selection.rows[i]].items[field];
            continue;
        }
        tb_vector values = tb_expr_evaluate(expr, evaluation, selection);
        for (size_t i = 0; i < selection.count; i++)
            cells[i * width + column] = *tb_vector_at(values, selection.rows[i]);
    }
    return evaluation->failure == TB_OK ? rows : NULL;
}
