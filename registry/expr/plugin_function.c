/* Calling the functions of <tiebeam/function.h>. */
#include "common/signature.h"
#include "expr/builtin.h"

typedef struct instance {
    tb_function_context context; /* First, so that `scratch` finds the rest. */
    tb_signature signature;
    tb_arena *arena;
    tb_error error;
} instance;

static void *scratch(tb_function_context *context, size_t size)
{
    return tb_arena_alloc(((instance *)context)->arena, size);
}

static tb_value call_plugin(tb_site *site, const tb_value *args)
{
    instance *self = site->expr->prepared;
    tb_evaluation *evaluation = site->evaluation;
    if (evaluation->failure != TB_OK)
        return tb_null();
    self->arena = &evaluation->arena;
    tb_value result;
    tb_status status =
        tb_signature_call(&self->signature, &self->context, args, &result, &self->error);
    if (status == TB_INVALID)
        return tb_site_fail(site, "%s", self->error.message);
    if (status == TB_OK)
        return result;
    evaluation->error = self->error;
    evaluation->failure =
        tb_error_wrap(&evaluation->error, status, "function %s", site->expr->name);
    return tb_null();
}

static const tb_builtin skipping_nulls = {.scalar = call_plugin, .flags = TB_NOT_FOLDED};
static const tb_builtin taking_nulls = {.scalar = call_plugin,
                                        .flags = TB_NOT_FOLDED | TB_TAKES_NULLS};

static bool convert_arguments(tb_compiler *c, tb_expr *call, const tb_type *parameters,
                              const char *text)
{
    if (call->arg_count != parameters->field_count)
        return tb_compiler_refuse(c, call->at, "%s takes (%s), not %u arguments", call->name,
                                  text ? text : "", call->arg_count);
    for (uint32_t i = 0; i < call->arg_count; i++) {
        const tb_field *parameter = &parameters->fields[i];
        tb_expr *arg = call->args[i];
        if (!tb_converts_to(c, arg, &parameter->type))
            return tb_compiler_refuse(c, arg->at, "%s takes %s for '%s', not %s", call->name,
                                      tb_compiler_type_text(c, &parameter->type), parameter->name,
                                      tb_compiler_type_text(c, &arg->type));
        if (!(call->args[i] = tb_convert(c, arg, parameter->type)))
            return false;
    }
    return true;
}

static bool set_up(tb_compiler *c, const tb_expr *call, instance *self)
{
    const tb_function *function = &self->signature.function;
    const tb_value **constants = tb_compiler_alloc(c, call->arg_count, sizeof *constants);
    self->context.self = tb_compiler_alloc(c, 1, function->self_size);
    if (!constants || !self->context.self ||
        (function->teardown && !tb_compiler_defer(c, function->teardown, self->context.self)))
        return false;
    for (uint32_t i = 0; i < call->arg_count; i++)
        constants[i] = call->args[i]->kind == TB_EXPR_LITERAL ? &call->args[i]->value : NULL;
    c->err->message[0] = '\0';
    tb_status status = function->setup ? function->setup(&self->context, constants, c->err) : TB_OK;
    if (status != TB_OK)
        tb_error_prefix(c->err, "function %s", call->name);
    return tb_compiler_accept(c, call->at, status);
}

bool tb_bind_plugin_function(tb_compiler *c, tb_expr *call, const void *table)
{
    instance *self = call->prepared = tb_compiler_alloc(c, 1, sizeof *self);
    if (!self)
        return false;
    self->context = (tb_function_context){c->scope->host, NULL, scratch};
    self->arena = &c->scope->arena;
    tb_status status = tb_signature_read(c->scope->host, table, &self->signature, c->err);
    if (status != TB_OK)
        return tb_compiler_accept(c, call->at,
                                  tb_error_wrap(c->err, status, "function %s", call->name));

    bool takes_nulls = self->signature.function.flags & TB_FUNCTION_TAKES_NULLS;
    call->function = takes_nulls ? &taking_nulls : &skipping_nulls;
    call->type.nullable = self->signature.result.nullable || (call->type.nullable && !takes_nulls);
    tb_set_result_type(call, self->signature.result);
    return convert_arguments(c, call, &self->signature.parameters,
                             self->signature.function.parameters) &&
           set_up(c, call, self);
}
