#include "query/steps/fiber.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#define START_SWITCH __sanitizer_start_switch_fiber
#define FINISH_SWITCH __sanitizer_finish_switch_fiber
#else
#define START_SWITCH(saved, bottom, size) ((void)(saved))
#define FINISH_SWITCH(saved, bottom, size) ((void)(saved))
#endif

enum {
    /* As a main thread has. Only the pages that are touched take memory. */
    STACK_BYTES = 8 << 20,
    GUARD_BYTES = 64 << 10
};

struct tb_fiber {
    void (*body)(void *self);
    void *self;
    char *stack;
    ucontext_t own;
    ucontext_t resumer;
    bool has_returned;
    const void *resumer_stack; /* For AddressSanitizer, as is the next. */
    size_t resumer_stack_size;
};

/* makecontext can pass only ints. */
static _Thread_local tb_fiber *resumed;

static void enter(void)
{
    tb_fiber *fiber = resumed;
    FINISH_SWITCH(NULL, &fiber->resumer_stack, &fiber->resumer_stack_size);
    fiber->body(fiber->self);
    fiber->has_returned = true;
    START_SWITCH(NULL, fiber->resumer_stack, fiber->resumer_stack_size);
    setcontext(&fiber->resumer);
}

tb_status tb_fiber_new(void (*body)(void *self), void *self, tb_fiber **out, tb_error *err)
{
    tb_fiber *fiber = *out = calloc(1, sizeof *fiber);
    if (!fiber)
        return tb_error_nomem(err);
    fiber->body = body;
    fiber->self = self;
    fiber->stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (fiber->stack == MAP_FAILED || mprotect(fiber->stack, GUARD_BYTES, PROT_NONE) != 0 ||
        getcontext(&fiber->own) != 0) {
        tb_fiber_free(*out);
        *out = NULL;
        return tb_error_nomem(err);
    }
    fiber->own.uc_stack = (stack_t){.ss_sp = fiber->stack, .ss_size = STACK_BYTES};
    makecontext(&fiber->own, enter, 0);
    return TB_OK;
}

void tb_fiber_free(tb_fiber *fiber)
{
    if (fiber && fiber->stack != MAP_FAILED)
        munmap(fiber->stack, STACK_BYTES);
    free(fiber);
}

bool tb_fiber_resume(tb_fiber *fiber)
{
    void *saved = NULL;
    resumed = fiber;
    START_SWITCH(&saved, fiber->stack, STACK_BYTES);
    swapcontext(&fiber->resumer, &fiber->own);
    FINISH_SWITCH(saved, NULL, NULL);
    return !fiber->has_returned;
}

void tb_fiber_pause(tb_fiber *fiber)
{
    void *saved = NULL;
    START_SWITCH(&saved, fiber->resumer_stack, fiber->resumer_stack_size);
    swapcontext(&fiber->own, &fiber->resumer);
    FINISH_SWITCH(saved, &fiber->resumer_stack, &fiber->resumer_stack_size);
}
