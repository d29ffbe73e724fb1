/* Linked into libduckdb.so, to name the extensions that every database gets. The HTTP client and
 * the extension loader are not among them, so SQL can neither call an address nor load code. */
#include <stdint.h>

/* Declared here, since their header comes only with the static libraries, which may be absent. */
typedef struct duckdb_extension_descriptor duckdb_extension_descriptor;
int32_t duckdb_register_static_extension(int32_t (*describe)(duckdb_extension_descriptor *));

int32_t duckdb_extension_core_functions_describe(duckdb_extension_descriptor *descriptor);
int32_t duckdb_extension_icu_describe(duckdb_extension_descriptor *descriptor);
int32_t duckdb_extension_json_describe(duckdb_extension_descriptor *descriptor);

/* DuckDB keeps a failure here, and reports it when a database is opened. */
__attribute__((constructor)) static void register_extensions(void)
{
    duckdb_register_static_extension(duckdb_extension_core_functions_describe);
    duckdb_register_static_extension(duckdb_extension_icu_describe);
    duckdb_register_static_extension(duckdb_extension_json_describe);
}
