#include "query/engine/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>

tb_duckdb_calls tb_duck;

static tb_error load_failure;

static void load(void)
{
    static const char relative[] = "duckdb/libduckdb.so";
    Dl_info self;
    const char *slash = dladdr(relative, &self) ? strrchr(self.dli_fname, '/') : NULL;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - self.dli_fname) : 0,
             slash ? self.dli_fname : "", relative);

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
#define FIND(name) {"duckdb_" #name, &tb_duck.name},
    static const struct {
        const char *name;
        void *member;
    } calls[] = {TB_DUCKDB_CALLS(FIND)};
    void *found = library;
    for (size_t i = 0; found && i < TB_COUNT(calls); i++) {
        found = dlsym(library, calls[i].name);
        memcpy(calls[i].member, &found, sizeof found);
    }
    if (!found)
        tb_error_format(&load_failure, "DuckDB cannot be loaded: %s", dlerror());
}

tb_status tb_duckdb_load(tb_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!*load_failure.message)
        return TB_OK;
    *err = load_failure;
    return TB_UNSUPPORTED;
}
