/* Services that the host offers both at expansion and in a worker. A tb_host belongs to one
 * expansion or one DoFn instance, and to the thread that is calling it. */
#ifndef TIEBEAM_HOST_H
#define TIEBEAM_HOST_H

#include <tiebeam/error.h>
#include <tiebeam/log_level.h>
#include <tiebeam/value.h>

typedef struct tb_host tb_host;
struct ArrowSchema;

typedef struct tb_real_path {
    char text[4096];
} tb_real_path;

/* Grows only at the end. Call it through the functions below. */
typedef struct tb_host_calls {
    uint32_t struct_size;
    void *(*alloc)(tb_host *, size_t count, size_t item_size);
    void (*log)(tb_host *, tb_log_level, const char *format, va_list);
    tb_status (*parse_schema)(tb_host *, const char *text, tb_type *out, tb_error *);
    tb_status (*parse_type)(tb_host *, const char *text, tb_type *out, tb_error *);
    const char *(*type_text)(tb_host *, const tb_type *);
    tb_status (*find_field)(tb_host *, const tb_type *, const char *, uint32_t *, tb_error *);
    const char *(*nearest_name)(tb_host *, const char *, const char *const *, size_t);
    const void *(*find_extension)(tb_host *, const char *kind, const char *name);
    const char *(*extension_name)(tb_host *, const char *kind, size_t index);
    bool (*is_confined)(tb_host *);
    tb_status (*check_path)(tb_host *, const char *path, tb_real_path *out, tb_error *);
    tb_status (*open_path)(tb_host *, const char *path, int flags, int *fd, tb_error *);
    bool (*is_preview)(tb_host *);
    bool (*same_type)(tb_host *, const tb_type *, const tb_type *);
    tb_status (*arrow_schema)(tb_host *, const tb_type *, struct ArrowSchema *, tb_error *);
} tb_host_calls;

struct tb_host {
    const tb_host_calls *calls;
};

/* Zeroed memory that the host frees when the expansion or the DoFn instance ends, or NULL. Types
 * and strings that the calls below return live as long. */
static inline void *tb_alloc(tb_host *host, size_t count, size_t item_size)
{
    return host->calls->alloc(host, count, item_size);
}

/* Goes to the runner's log from a worker, and to standard error otherwise. */
TB_PRINTF(3, 4)
static inline void tb_log(tb_host *host, tb_log_level level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    host->calls->log(host, level, format, args);
    va_end(args);
}

/* Reads a row type from text such as "id BIGINT NOT NULL, tags ARRAY<STRING>". */
TB_MUST_CHECK static inline tb_status tb_parse_schema(tb_host *host, const char *text, tb_type *out,
                                                      tb_error *err)
{
    return host->calls->parse_schema(host, text, out, err);
}

/* Reads one type, such as "DECIMAL(9,2)". As in SQL it is nullable unless NOT NULL follows. Also
 * takes KV<K, V> and ITERABLE<T>, which themselves are never null. */
TB_MUST_CHECK static inline tb_status tb_parse_type(tb_host *host, const char *text, tb_type *out,
                                                    tb_error *err)
{
    return host->calls->parse_type(host, text, out, err);
}

/* The type as tb_parse_type reads it, less its own NOT NULL. Empty when memory runs out. */
static inline const char *tb_type_text(tb_host *host, const tb_type *type)
{
    return host->calls->type_text(host, type);
}

/* Finds a field by its exact name, or else by the only match in another letter case. The error
 * suggests the nearest name and lists the rest. */
TB_MUST_CHECK static inline tb_status
tb_find_field(tb_host *host, const tb_type *row, const char *name, uint32_t *index, tb_error *err)
{
    return host->calls->find_field(host, row, name, index, err);
}

/* The one of `names` that `name` is most likely a misspelling of, or NULL. */
static inline const char *tb_nearest_name(tb_host *host, const char *name, const char *const *names,
                                          size_t count)
{
    return host->calls->nearest_name(host, name, names, count);
}

/* The table that some loaded plugin registered as a tb_extension, or NULL. */
static inline const void *tb_find_extension(tb_host *host, const char *kind, const char *name)
{
    return host->calls->find_extension(host, kind, name);
}

/* Lists the extensions of one kind: NULL once `index` is past the last. */
static inline const char *tb_extension_name(tb_host *host, const char *kind, size_t index)
{
    return host->calls->extension_name(host, kind, index);
}

/* Whether the operator gave --allow-path. A job's options must then not run code of their choosing,
 * nor reach a local file but through the two calls below. Unlike the rest, these three may be
 * called from any thread. */
static inline bool tb_is_confined(tb_host *host)
{
    return host->calls->is_confined(host);
}

/* Opens a local path as open(2) does, with O_CLOEXEC and mode 0666; the caller closes `*fd`. Gives
 * TB_INVALID, naming the path, if it leads out of the allowed folders, even through a link that is
 * changed meanwhile. After TB_NOT_FOUND, TB_EXISTS or TB_IO the message is the system's alone. */
TB_MUST_CHECK static inline tb_status tb_open_path(tb_host *host, const char *path, int flags,
                                                   int *fd, tb_error *err)
{
    return host->calls->open_path(host, path, flags, fd, err);
}

/* The same check for a library that opens files by name: give it `out` in place of `path`. The file
 * need not exist. Without confinement `out` is a copy of `path`. */
TB_MUST_CHECK static inline tb_status tb_check_path(tb_host *host, const char *path,
                                                    tb_real_path *out, tb_error *err)
{
    return host->calls->check_path(host, path, out, err);
}

/* Whether this is `tiebeam preview`, which must change nothing: a source then acknowledges, moves
 * and deletes nothing, or else refuses to expand. The host itself calls no `finalize`, opens no
 * path for writing, and applies no transform whose name begins with "write_". Since 1.1. */
static inline bool tb_is_preview(tb_host *host)
{
    return host->calls->is_preview(host);
}

/* Whether two types agree at every level, in nullability, names and origin too, as the inputs of
 * tb_flatten must. Since 1.1. */
static inline bool tb_same_type(tb_host *host, const tb_type *a, const tb_type *b)
{
    return host->calls->same_type(host, a, b);
}

#endif
