#include "query/engine/functions.h"

#include <tiebeam/function.h>

#include "common/signature.h"
#include "query/engine/from_vectors.h"
#include "query/engine/gate.h"
#include "query/engine/to_vectors.h"

/* A database is shared by steps, and its callbacks are not told which one is calling. */
static _Thread_local tb_host *current_host;

void tb_functions_use_host(tb_host *host)
{
    current_host = host;
}

/* One call in a statement. The optimizer's copies of that call share it. */
typedef struct instance {
    tb_function_context context; /* First, so that `scratch` finds the rest. */
    const char *name;
    tb_signature signature;
    tb_layout parameters;
    tb_layout result;
    tb_arena arena;
    tb_vector_writer writer;
    size_t holders;
} instance;

static void *scratch(tb_function_context *context, size_t size)
{
    return tb_arena_alloc(&((instance *)context)->arena, size);
}

static void *hold(void *held)
{
    ((instance *)held)->holders++;
    return held;
}

static void release(void *held)
{
    instance *self = held;
    if (--self->holders)
        return;
    if (tb_gate_enter() && self->context.self && self->signature.function.teardown)
        self->signature.function.teardown(self->context.self);
    tb_gate_leave();
    tb_arena_deinit(&self->arena);
    tb_arena_deinit(&self->writer.scratch);
    free(self);
}

static tb_status lay_out(tb_host *host, const tb_type *type, tb_layout *out, tb_error *err)
{
    duckdb_logical_type logical = tb_duckdb_type_of(type);
    tb_status status = logical ? tb_layout_of(host, logical, out, err) : tb_error_nomem(err);
    tb_duck.destroy_logical_type(&logical);
    return status;
}

static bool read_constant(tb_host *host, duckdb_value value, tb_kind kind, tb_value *out)
{
    if (tb_duck.is_null_value(value)) {
        *out = tb_null();
    } else if (kind == TB_BOOLEAN || tb_kind_is_integer(kind)) {
        *out = tb_integer(tb_duck.get_int64(value));
    } else if (kind == TB_FLOAT || kind == TB_DOUBLE) {
        *out = tb_real(kind == TB_FLOAT ? tb_duck.get_float(value) : tb_duck.get_double(value));
    } else if (kind == TB_DATE) {
        *out = tb_integer(tb_duck.get_date(value).days);
    } else if (kind == TB_TIMESTAMP) {
        *out = tb_integer(tb_duck.get_timestamp_tz(value).micros);
    } else if (kind == TB_STRING) {
        char *text = tb_duck.get_varchar(value);
        char *kept = text ? tb_alloc(host, strlen(text) + 1, 1) : NULL;
        if (kept)
            *out = tb_text(memcpy(kept, text, strlen(text) + 1));
        tb_duck.free(text);
        return kept != NULL;
    } else {
        return false;
    }
    return true;
}

static bool fold_argument(duckdb_bind_info info, instance *self, uint32_t index, tb_value *out)
{
    duckdb_expression argument = tb_duck.scalar_function_bind_get_argument(info, index);
    duckdb_value value = NULL;
    if (argument && tb_duck.expression_is_foldable(argument)) {
        duckdb_client_context context;
        tb_duck.scalar_function_get_client_context(info, &context);
        duckdb_error_data failure = tb_duck.expression_fold(context, argument, &value);
        tb_duck.destroy_error_data(&failure);
        tb_duck.destroy_client_context(&context);
    }
    tb_kind kind = self->signature.parameters.fields[index].type.kind;
    bool is_constant = value && read_constant(self->context.host, value, kind, out);
    tb_duck.destroy_value(&value);
    tb_duck.destroy_expression(&argument);
    return is_constant;
}

static tb_status set_up(duckdb_bind_info info, instance *self, tb_error *err)
{
    tb_host *host = self->context.host;
    const tb_signature *signature = &self->signature;
    TB_TRY(tb_signature_read(host, tb_find_extension(host, TB_FUNCTION, self->name),
                             &self->signature, err));
    uint32_t count = signature->parameters.field_count;
    if (count)
        TB_TRY(lay_out(host, &signature->parameters, &self->parameters, err));
    TB_TRY(lay_out(host, &signature->result, &self->result, err));
    tb_value *values = tb_alloc(host, count, sizeof *values);
    const tb_value **constants = tb_alloc(host, count, sizeof *constants);
    if (!values || !constants ||
        !(self->context.self = tb_alloc(host, 1, signature->function.self_size)))
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < count; i++)
        constants[i] = fold_argument(info, self, i, &values[i]) ? &values[i] : NULL;
    return signature->function.setup ? signature->function.setup(&self->context, constants, err)
                                     : TB_OK;
}

static void bind(duckdb_bind_info info)
{
    instance *self = calloc(1, sizeof *self);
    if (!self) {
        tb_duck.scalar_function_bind_set_error(info, "out of memory");
        return;
    }
    self->context = (tb_function_context){current_host, NULL, scratch};
    self->name = tb_duck.scalar_function_bind_get_extra_info(info);
    tb_duck.scalar_function_set_bind_data(info, hold(self), release);
    tb_duck.scalar_function_set_bind_data_copy(info, hold);
    tb_error err = {""};
    tb_status status = tb_gate_enter() ? set_up(info, self, &err) : TB_CANCELLED;
    tb_gate_leave();
    if (status != TB_OK) {
        tb_error_prefix(&err, "function %s", self->name);
        tb_duck.scalar_function_bind_set_error(info, err.message);
    }
}

static tb_status call_each(instance *self, duckdb_data_chunk input, duckdb_vector output,
                           tb_error *err)
{
    const tb_signature *signature = &self->signature;
    uint32_t width = signature->parameters.field_count;
    idx_t count = tb_duck.data_chunk_get_size(input);
    tb_arena_reset(&self->arena);
    tb_value *args = tb_arena_array(&self->arena, count * width, sizeof *args);
    if (!args)
        return tb_error_nomem(err);
    for (uint32_t i = 0; i < width; i++)
        if (!tb_vector_to_values(&self->parameters.children[i],
                                 tb_duck.data_chunk_get_vector(input, i), 0, count, args + i, width,
                                 &self->arena))
            return tb_error_nomem(err);

    bool takes_nulls = signature->function.flags & TB_FUNCTION_TAKES_NULLS;
    for (idx_t row = 0; row < count; row++, args += width) {
        bool is_called = true;
        for (uint32_t i = 0; !takes_nulls && i < width; i++)
            is_called &= !args[i].is_null;
        tb_value result = tb_null();
        if (is_called)
            TB_TRY(tb_signature_call(signature, &self->context, args, &result, err));
        TB_TRY(tb_vector_write_value(&self->writer, &self->result, output, row, result, err));
    }
    return TB_OK;
}

static void call(duckdb_function_info info, duckdb_data_chunk input, duckdb_vector output)
{
    instance *self = tb_duck.scalar_function_get_bind_data(info);
    tb_error err = {""};
    tb_status status = tb_gate_enter() ? call_each(self, input, output, &err) : TB_CANCELLED;
    tb_gate_leave();
    if (status != TB_OK) {
        tb_error_prefix(&err, "function %s", self->name);
        tb_duck.scalar_function_set_error(info, err.message);
    }
}

static void set_type(duckdb_scalar_function function, const tb_type *type,
                     void (*set)(duckdb_scalar_function, duckdb_logical_type))
{
    duckdb_logical_type logical = tb_duckdb_type_of(type);
    set(function, logical);
    tb_duck.destroy_logical_type(&logical);
}

static tb_status register_function(duckdb_connection connection, const char *name,
                                   const tb_signature *signature, tb_error *err)
{
    duckdb_scalar_function function = tb_duck.create_scalar_function();
    tb_duck.scalar_function_set_name(function, name);
    for (uint32_t i = 0; i < signature->parameters.field_count; i++)
        set_type(function, &signature->parameters.fields[i].type,
                 tb_duck.scalar_function_add_parameter);
    set_type(function, &signature->result, tb_duck.scalar_function_set_return_type);
    /* Otherwise a function must give null only for null arguments. */
    tb_duck.scalar_function_set_special_handling(function);
    tb_duck.scalar_function_set_extra_info(function, strdup(name), free);
    tb_duck.scalar_function_set_bind(function, bind);
    tb_duck.scalar_function_set_function(function, call);
    duckdb_state state = tb_duck.register_scalar_function(connection, function);
    tb_duck.destroy_scalar_function(&function);
    return state == DuckDBSuccess ? TB_OK : tb_error_set(err, TB_INVALID, "DuckDB refuses it");
}

tb_status tb_functions_register(tb_host *host, duckdb_connection connection, tb_error *err)
{
    const char *name;
    for (size_t i = 0; (name = tb_extension_name(host, TB_FUNCTION, i)); i++) {
        if (tb_database_function_kind(connection, name) != TB_NO_FUNCTION)
            continue;
        tb_signature signature;
        tb_status status =
            tb_signature_read(host, tb_find_extension(host, TB_FUNCTION, name), &signature, err);
        if (status == TB_OK)
            status = register_function(connection, name, &signature, err);
        /* One plugin's mistake must not stop the queries that do not call it. */
        if (status == TB_NOMEM)
            return status;
        if (status != TB_OK)
            tb_log(host, TB_LOG_WARNING, "SQL cannot call the function %s: %s", name, err->message);
    }
    return TB_OK;
}
