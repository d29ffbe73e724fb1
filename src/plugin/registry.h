/* The loaded plugins and their transforms. Fill a registry from one thread; after that it is
 * read-only, and safe to share. */
#ifndef TB_PLUGIN_REGISTRY_H
#define TB_PLUGIN_REGISTRY_H

#include <tiebeam/plugin.h>

typedef struct tb_registry tb_registry;

/* A checked transform. Its tables are copies at this host's sizes, and its lists are never NULL. */
typedef struct tb_entry {
    const char *urn;
    const char *plugin_name;
    tb_transform transform;
    size_t option_count;
    size_t input_count;
    const char *const *input_tags; /* Without any '?'. */
    const bool *input_is_optional;
    bool caller_names_inputs; /* Its one tag is then "*", except in a copy made for one call. */
} tb_entry;

/* Both are for an entry whose inputs the caller names. The copy, which borrows `tags`, requires
 * exactly those inputs. */
TB_MUST_CHECK tb_status tb_entry_check_input_count(const tb_entry *entry, size_t count,
                                                   tb_error *err);
TB_MUST_CHECK tb_status tb_entry_with_inputs(const tb_entry *entry, const char *const *tags,
                                             size_t count, tb_arena *arena, const tb_entry **out,
                                             tb_error *err);

/* NULL when memory runs out. */
tb_registry *tb_registry_new(void);
void tb_registry_free(tb_registry *registry);

/* Adds a plugin that is linked in. `source` names it in errors. */
TB_MUST_CHECK tb_status tb_registry_add(tb_registry *registry, const tb_plugin *plugin,
                                        const char *source, tb_error *err);

/* Loads a shared object. Loading one file twice is harmless. */
TB_MUST_CHECK tb_status tb_registry_load(tb_registry *registry, const char *path, tb_error *err);
/* Loads each *.so in a folder, in name order. */
TB_MUST_CHECK tb_status tb_registry_load_folder(tb_registry *registry, const char *folder,
                                                tb_error *err);
/* Loads a colon-separated list of files and folders, as in TIEBEAM_PLUGIN_PATH. Accepts NULL. */
TB_MUST_CHECK tb_status tb_registry_load_list(tb_registry *registry, const char *list,
                                              tb_error *err);

/* Loads the connectors that were installed with the program, from ../lib/tiebeam beside it. Call it
 * before loading others. One that cannot load is a warning: the rest of Tiebeam does not need it.
 */
void tb_registry_load_bundled(tb_registry *registry);

/* The absolute paths of the other loaded shared objects: NULL once `index` is past the last. */
const char *tb_registry_file(const tb_registry *registry, size_t index);

/* Entries in order of plugin, name and version: NULL once `index` is past the last. */
const tb_entry *tb_registry_entry(const tb_registry *registry, size_t index);

/* Finds a URN, or [PLUGIN:]NAME[:vN]; with no version, the latest. The error suggests a name. */
TB_MUST_CHECK tb_status tb_registry_find(const tb_registry *registry, const char *name,
                                         const tb_entry **out, tb_error *err);

const void *tb_registry_extension(const tb_registry *registry, const char *kind, const char *name);
const char *tb_registry_extension_name(const tb_registry *registry, const char *kind, size_t index);

/* By name, or NULL. Use these, never the plugin's own pointer, whose table may be shorter. */
const tb_dofn *tb_entry_dofn(const tb_entry *entry, const char *name);
const tb_combiner *tb_entry_combiner(const tb_entry *entry, const char *name);

#endif
