#include "parquet/arrow_loader.h"

#include <dlfcn.h>
#include <limits.h>

static const tb_arrow *_Atomic loaded;

__attribute__((destructor)) static void shut_down(void)
{
    const tb_arrow *arrow = loaded;
    if (arrow)
        arrow->objects->shut_down();
}

tb_status tb_arrow_load(const tb_arrow **out, tb_error *err)
{
    static const char relative[] = "arrow/adapter.so";
    if ((*out = loaded))
        return TB_OK;
    Dl_info self;
    const char *slash = dladdr(relative, &self) ? strrchr(self.dli_fname, '/') : NULL;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s", slash ? (int)(slash + 1 - self.dli_fname) : 0,
             slash ? self.dli_fname : "", relative);

    void *adapter = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    *out = adapter ? dlsym(adapter, "tb_arrow_adapter") : NULL;
    if (!*out)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "this needs Apache Arrow, which Tiebeam was built "
                            "without or cannot find: %s",
                            dlerror());
    loaded = *out;
    return TB_OK;
}
