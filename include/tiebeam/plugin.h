/* The one header that a plugin needs. A plugin is a shared object that exports the descriptor
 * `tiebeam_plugin` and links to nothing of Tiebeam's. All of its tables are constant, begin with
 * their own size, and grow only at the end: the host reads missing members as zero. A struct that
 * neither has a `struct_size` nor says that it grows keeps its size for good.
 *
 * Functions are named tb_NOUN_VERB, less the noun when it is the host, the graph or the context. */
#ifndef TIEBEAM_PLUGIN_H
#define TIEBEAM_PLUGIN_H

#include <tiebeam/file_format.h>
#include <tiebeam/file_system.h>
#include <tiebeam/function.h>
#include <tiebeam/graph.h>
#include <tiebeam/splittable.h>
#include <tiebeam/state.h>

/* A host loads plugins of its own major version, and of its minor version or an earlier one. */
#define TB_ABI_MAJOR 1
#define TB_ABI_MINOR 1
#define TB_ABI_VERSION (TB_ABI_MAJOR << 16 | TB_ABI_MINOR)

/* Its URN is beam:schematransform:PLUGIN:NAME:vVERSION. Lists end with NULL, and may be NULL. */
typedef struct tb_transform {
    uint32_t struct_size;
    const char *name; /* snake_case. */
    uint32_t version; /* From 1; 0 means 1. */
    const char *doc;

    /* Their tags. One that ends in '?' is optional. Since 1.1, the only tag may be "*", for one or
     * more inputs that the caller names, or "*?" for any number. */
    const char *const *inputs;
    const tb_option *options;
    size_t option_row_size; /* sizeof(tb_option) */
    size_t options_size;    /* Of the struct that `options` describes. */

    /* Required. Must build the same graph from the same options, inputs and files. */
    tb_status (*expand)(tb_graph *graph, tb_error *err);
    /* All that `expand` may use, so that a worker can find them by name. */
    const tb_dofn *const *dofns;
    const tb_combiner *const *combiners;
} tb_transform;

/* Fills the three option members of a tb_transform. */
#define TB_OPTIONS(table, options_struct) \
    .options = (table), .option_row_size = sizeof(tb_option), .options_size = sizeof(options_struct)

/* Something that other transforms find by name, such as a scalar function or a file system. The
 * header that defines a kind defines its table. */
typedef struct tb_extension {
    const char *kind; /* NULL ends the list. */
    const char *name;
    const void *table;
} tb_extension;

typedef struct tb_plugin {
    uint32_t struct_size;
    uint32_t abi_version; /* TB_ABI_VERSION */
    const char *name;     /* The namespace of its URNs and metrics. */
    const tb_transform *const *transforms;
    const tb_extension *extensions;
} tb_plugin;

#ifdef __cplusplus
extern "C" {
#endif
extern __attribute__((visibility("default"))) const tb_plugin tiebeam_plugin;
#ifdef __cplusplus
}
#endif

#endif
