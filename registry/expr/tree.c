/* Making and walking trees, and the memory and errors of a compilation. */
#include "expr/characters.h"
#include "expr/compiler.h"
#include "expr/order.h"

enum {
    /* Checking and evaluating recurse, on threads with small stacks. */
    MAX_HEIGHT = 256,
    /* BETWEEN and the like repeat an operand, so nesting them doubles the work each time. */
    MAX_WEIGHT = 200000,
    QUOTED_BYTES_EACH_SIDE = 60,
};

struct tb_expr_cleanup {
    struct tb_expr_cleanup *next;
    void (*release)(void *);
    void *object;
};

void tb_expr_scope_deinit(tb_expr_scope *scope)
{
    for (; scope->cleanups; scope->cleanups = scope->cleanups->next)
        scope->cleanups->release(scope->cleanups->object);
    tb_arena_deinit(&scope->arena);
}

static int characters_between(const char *start, const char *end)
{
    return (int)tb_utf8_count(start, (size_t)(end - start));
}

void tb_expr_locate(const tb_expr_scope *scope, const char *at, tb_error *err)
{
    const char *start = at;
    while (start > scope->text && start[-1] != '\n' &&
           (at - start < QUOTED_BYTES_EACH_SIDE || tb_utf8_continues(*start)))
        start--;
    const char *end = at;
    while (*end && *end != '\n' && (end - at < QUOTED_BYTES_EACH_SIDE || tb_utf8_continues(*end)))
        end++;

    tb_error_prefix(err, "position %d", characters_between(scope->text, at) + 1);
    size_t used = strnlen(err->message, sizeof err->message * 3 / 4);
    snprintf(err->message + used, sizeof err->message - used, "\n  %.*s\n  %*s^",
             (int)(end - start), start, characters_between(start, at), "");
}

void tb_compiler_report(tb_compiler *c, const char *at, const char *format, ...)
{
    if (c->status != TB_OK)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(c->err->message, sizeof c->err->message, format, args);
    va_end(args);
    tb_compiler_accept(c, at, TB_INVALID);
}

bool tb_compiler_accept(tb_compiler *c, const char *at, tb_status status)
{
    if (status == TB_OK)
        return true;
    c->status = status;
    tb_expr_locate(c->scope, at, c->err);
    return false;
}

void *tb_compiler_alloc(tb_compiler *c, size_t count, size_t item_size)
{
    void *memory = tb_arena_array(&c->scope->arena, count, item_size);
    if (!memory)
        c->status = tb_error_nomem(c->err);
    return memory;
}

char *tb_compiler_copy(tb_compiler *c, tb_bytes text)
{
    char *copy = tb_arena_copy(&c->scope->arena, text.data, text.size);
    if (!copy)
        c->status = tb_error_nomem(c->err);
    return copy;
}

void *tb_compiler_grow(tb_compiler *c, void *items, uint32_t count, size_t item_size)
{
    bool is_full = (count & (count - 1)) == 0;
    if (!is_full)
        return items;
    void *grown = tb_compiler_alloc(c, count ? (size_t)count * 2 : 1, item_size);
    return grown && count ? memcpy(grown, items, count * item_size) : grown;
}

bool tb_compiler_defer(tb_compiler *c, void (*release)(void *), void *object)
{
    struct tb_expr_cleanup *cleanup = tb_compiler_alloc(c, 1, sizeof *cleanup);
    if (!cleanup) {
        release(object);
        return false;
    }
    *cleanup = (struct tb_expr_cleanup){c->scope->cleanups, release, object};
    c->scope->cleanups = cleanup;
    return true;
}

const char *tb_compiler_type_text(tb_compiler *c, const tb_type *type)
{
    return type->kind == TB_UNTYPED ? "NULL" : tb_type_text(c->scope->host, type);
}

bool tb_expr_list_add(tb_compiler *c, tb_expr_list *list, tb_expr *item)
{
    tb_expr **items = item ? tb_compiler_grow(c, list->items, list->count, sizeof *items) : NULL;
    if (!items)
        return false;
    items[list->count++] = item;
    list->items = items;
    return true;
}

tb_expr *tb_expr_new(tb_compiler *c, tb_expr model, tb_expr *const *args, size_t count)
{
    tb_expr *expr = c->status == TB_OK ? tb_compiler_alloc(c, 1, sizeof *expr) : NULL;
    model.args = expr ? tb_compiler_alloc(c, count, sizeof *args) : NULL;
    if (!model.args)
        return NULL;
    model.arg_count = (uint32_t)count;
    model.height = model.weight = 1;
    for (size_t i = 0; i < count; i++) {
        if (!args[i])
            return NULL;
        model.args[i] = args[i];
        model.weight += args[i]->weight;
        if (model.height <= args[i]->height)
            model.height = args[i]->height + 1;
        if (model.weight > MAX_WEIGHT)
            return tb_compiler_fail(c, model.at, "the expression has over %d parts", MAX_WEIGHT);
    }
    if (model.height > MAX_HEIGHT)
        return tb_compiler_fail(c, model.at, "the expression is nested too deeply");
    *expr = model;
    return expr;
}

void tb_expr_mark_fields(const tb_expr *expr, bool *read)
{
    if (expr->kind == TB_EXPR_FIELD)
        read[expr->field] = true;
    for (uint32_t i = 0; i < expr->arg_count; i++)
        tb_expr_mark_fields(expr->args[i], read);
}

static bool same_type(const tb_type *a, const tb_type *b)
{
    if (a->kind != b->kind || a->precision != b->precision || a->scale != b->scale ||
        a->field_count != b->field_count)
        return false;
    for (uint32_t i = 0; i < a->field_count; i++)
        if (!same_type(&a->fields[i].type, &b->fields[i].type) ||
            (a->kind == TB_ROW && strcmp(a->fields[i].name, b->fields[i].name) != 0))
            return false;
    return true;
}

bool tb_expr_equal(const tb_expr *a, const tb_expr *b)
{
    if (a->kind != b->kind || a->arg_count != b->arg_count || a->field != b->field ||
        a->orders != b->orders || a->distinct != b->distinct || a->lenient != b->lenient ||
        a->function != b->function || !same_type(&a->type, &b->type))
        return false;
    if (a->kind == TB_EXPR_CALL && strcmp(a->name, b->name) != 0)
        return false;
    if (a->kind == TB_EXPR_LITERAL)
        return tb_order_values(&a->type, &a->value, &b->value) == 0;
    for (uint32_t i = 0; i < a->arg_count; i++)
        if (!tb_expr_equal(a->args[i], b->args[i]))
            return false;
    return true;
}
