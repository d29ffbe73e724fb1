/* DuckDB's C API. The library is large, so it is opened on first use, and duckdb_NAME is then
 * tb_duck.NAME. */
#ifndef TB_QUERY_LIBRARY_H
#define TB_QUERY_LIBRARY_H

#include <duckdb.h>
#include <tiebeam/error.h>

// clang-format off
#define TB_DUCKDB_CALLS(X) \
    X(array_type_array_size) X(array_type_child_type) X(array_vector_get_child) \
    X(bind_add_result_column) X(bind_get_extra_info) X(bind_get_named_parameter) \
    X(bind_get_parameter) X(bind_parameter_index) X(bind_set_bind_data) X(bind_set_cardinality) \
    X(bind_set_error) X(bind_varchar) X(close) X(connect) X(create_config) X(create_data_chunk) \
    X(create_decimal_type) X(create_list_type) X(create_logical_type) X(create_map_type) \
    X(create_scalar_function) X(create_struct_type) X(create_table_function) \
    X(data_chunk_get_size) X(data_chunk_get_vector) X(data_chunk_reset) X(data_chunk_set_size) \
    X(decimal_internal_type) X(decimal_scale) X(decimal_width) X(destroy_client_context) \
    X(destroy_config) X(destroy_data_chunk) X(destroy_error_data) X(destroy_expression) \
    X(destroy_extracted) X(destroy_logical_type) X(destroy_prepare) X(destroy_result) \
    X(destroy_scalar_function) X(destroy_table_function) X(destroy_value) X(disconnect) \
    X(enum_internal_type) X(execute_prepared) X(execute_prepared_streaming) X(expression_fold) \
    X(expression_is_foldable) X(extract_statements) X(fetch_chunk) X(free) \
    X(function_get_bind_data) X(function_get_init_data) X(function_set_error) X(get_date) \
    X(get_double) X(get_float) X(get_int64) X(get_list_child) X(get_list_size) X(get_map_key) \
    X(get_map_size) X(get_map_value) X(get_struct_child) X(get_timestamp_tz) X(get_type_id) \
    X(get_value_type) X(get_varchar) X(init_get_bind_data) X(init_set_error) \
    X(init_set_init_data) X(interrupt) X(is_null_value) X(list_type_child_type) \
    X(list_vector_get_child) X(list_vector_get_size) X(list_vector_reserve) \
    X(list_vector_set_size) X(map_type_key_type) X(map_type_value_type) X(open_ext) \
    X(param_type) X(prepare) X(prepare_error) X(prepared_statement_column_count) \
    X(prepared_statement_column_logical_type) X(prepared_statement_column_name) X(query) \
    X(register_scalar_function) X(register_table_function) X(result_error) \
    X(scalar_function_add_parameter) X(scalar_function_bind_get_argument) \
    X(scalar_function_bind_get_extra_info) X(scalar_function_bind_set_error) \
    X(scalar_function_get_bind_data) X(scalar_function_get_client_context) \
    X(scalar_function_set_bind) X(scalar_function_set_bind_data) \
    X(scalar_function_set_bind_data_copy) X(scalar_function_set_error) \
    X(scalar_function_set_extra_info) X(scalar_function_set_function) \
    X(scalar_function_set_name) X(scalar_function_set_return_type) \
    X(scalar_function_set_special_handling) X(set_config) X(struct_type_child_count) \
    X(struct_type_child_name) X(struct_type_child_type) X(struct_vector_get_child) \
    X(table_function_add_named_parameter) X(table_function_add_parameter) \
    X(table_function_set_bind) X(table_function_set_extra_info) X(table_function_set_function) \
    X(table_function_set_init) X(table_function_set_name) \
    X(unsafe_vector_assign_string_element_len) X(vector_ensure_validity_writable) \
    X(vector_get_data) X(vector_get_validity) X(vector_reference_vector) X(vector_size)
// clang-format on

#define TB_DUCKDB_MEMBER(name) __typeof__(duckdb_##name) *(name);
typedef struct tb_duckdb_calls {
    TB_DUCKDB_CALLS(TB_DUCKDB_MEMBER)
} tb_duckdb_calls;

/* Constant once tb_duckdb_load has succeeded. */
extern tb_duckdb_calls tb_duck;

/* Safe from any thread. */
TB_MUST_CHECK tb_status tb_duckdb_load(tb_error *err);

#endif
