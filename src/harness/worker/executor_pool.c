#include "worker/executor_pool.h"

#include "util/clock.h"

/* An executor, and the bundle that it runs or last ran. */
typedef struct tb_pool_entry {
    struct tb_pool_entry *next;
    tb_child *child;
    const char *descriptor_id;
    int64_t since_ms;
    char instruction_id[];
} tb_pool_entry;

static tb_pool_entry *entry_new(const char *instruction_id, const char *descriptor_id)
{
    size_t first = strlen(instruction_id) + 1, second = strlen(descriptor_id) + 1;
    tb_pool_entry *entry = calloc(1, sizeof *entry + first + second);
    if (entry) {
        entry->since_ms = tb_clock_steady_ms();
        memcpy(entry->instruction_id, instruction_id, first);
        entry->descriptor_id = memcpy(entry->instruction_id + first, descriptor_id, second);
    }
    return entry;
}

static void entry_free(tb_pool_entry *entry)
{
    if (entry)
        tb_child_release(entry->child);
    free(entry);
}

static void push(tb_pool_entry **list, tb_pool_entry *entry)
{
    entry->next = *list;
    *list = entry;
}

static tb_pool_entry *pop(tb_pool_entry **list)
{
    tb_pool_entry *entry = *list;
    if (entry)
        *list = entry->next;
    return entry;
}

static tb_pool_entry **find(tb_pool_entry **list, const char *instruction_id)
{
    while (*list && strcmp((*list)->instruction_id, instruction_id) != 0)
        list = &(*list)->next;
    return list;
}

void tb_executor_pool_init(tb_executor_pool *pool, const tb_plugin_set *plugins)
{
    *pool = (tb_executor_pool){.plugins = plugins, .lock = PTHREAD_MUTEX_INITIALIZER};
    tb_tasks_init(&pool->reapers);
}

void tb_executor_pool_close(tb_executor_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->is_closed = true;
    for (tb_pool_entry *entry = pool->busy; entry; entry = entry->next)
        tb_child_interrupt(entry->child);
    for (tb_pool_entry *entry = pool->idle; entry; entry = entry->next)
        tb_child_hang_up(entry->child);
    pthread_mutex_unlock(&pool->lock);
}

void tb_executor_pool_deinit(tb_executor_pool *pool)
{
    tb_tasks_deinit(&pool->reapers);
    while (pool->unfinalized)
        entry_free(pop(&pool->unfinalized));
    while (pool->idle)
        entry_free(pop(&pool->idle));
}

/* NULL when there is none. One that died while idle has lost nothing, and is dropped. */
static tb_child *take_idle(tb_executor_pool *pool, const char *descriptor_id)
{
    for (;;) {
        pthread_mutex_lock(&pool->lock);
        tb_pool_entry **at = &pool->idle;
        while (*at && strcmp((*at)->descriptor_id, descriptor_id) != 0)
            at = &(*at)->next;
        tb_pool_entry *entry = pop(*at ? at : &pool->idle);
        pthread_mutex_unlock(&pool->lock);
        if (!entry)
            return NULL;
        tb_child *child = tb_child_is_gone(entry->child) ? NULL : tb_child_retain(entry->child);
        entry_free(entry);
        if (child)
            return child;
    }
}

tb_status tb_executor_pool_acquire(tb_executor_pool *pool, const char *instruction_id,
                                   const char *descriptor_id, tb_child **out, tb_error *err)
{
    *out = NULL;
    tb_pool_entry *entry = entry_new(instruction_id, descriptor_id);
    if (!entry)
        return tb_error_nomem(err);
    entry->child = take_idle(pool, descriptor_id);
    tb_status status =
        entry->child ? TB_OK : tb_child_spawn(pool->plugins, pool->stash, &entry->child, err);

    pthread_mutex_lock(&pool->lock);
    if (status == TB_OK && pool->is_closed)
        status = tb_error_set(err, TB_CANCELLED, "the worker is stopping");
    if (status == TB_OK) {
        push(&pool->busy, entry);
        *out = entry->child;
    }
    pthread_mutex_unlock(&pool->lock);
    if (status != TB_OK)
        entry_free(entry);
    return status;
}

static void reap(void *entry)
{
    entry_free(entry);
}

void tb_executor_pool_release(tb_executor_pool *pool, tb_child *child, bool awaits_finalization)
{
    pthread_mutex_lock(&pool->lock);
    tb_pool_entry **at = &pool->busy;
    while ((*at)->child != child)
        at = &(*at)->next;
    tb_pool_entry *entry = pop(at);
    child->division = TB_UNDIVIDED;
    tb_pool_entry *note = awaits_finalization ? entry_new(entry->instruction_id, "") : NULL;
    if (note) {
        note->child = tb_child_retain(child);
        push(&pool->unfinalized, note);
    }
    bool is_gone = tb_child_is_gone(child);
    if (!is_gone)
        push(&pool->idle, entry);
    pthread_mutex_unlock(&pool->lock);

    /* The bundle's answer must not wait for a stuck process to end. */
    tb_error err;
    if (is_gone && tb_tasks_start(&pool->reapers, reap, entry, &err) != TB_OK)
        entry_free(entry);
}

tb_child *tb_executor_pool_find(tb_executor_pool *pool, const char *instruction_id)
{
    pthread_mutex_lock(&pool->lock);
    tb_pool_entry *entry = *find(&pool->busy, instruction_id);
    tb_child *child = entry ? tb_child_retain(entry->child) : NULL;
    pthread_mutex_unlock(&pool->lock);
    return child;
}

tb_child *tb_executor_pool_claim_unfinalized(tb_executor_pool *pool, const char *instruction_id)
{
    pthread_mutex_lock(&pool->lock);
    tb_pool_entry *note = pop(find(&pool->unfinalized, instruction_id));
    pthread_mutex_unlock(&pool->lock);
    tb_child *child = note ? note->child : NULL;
    free(note);
    return child;
}

bool tb_executor_pool_awaits_finalization(tb_executor_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    bool awaits = pool->unfinalized != NULL;
    pthread_mutex_unlock(&pool->lock);
    return awaits;
}

void tb_executor_pool_visit(tb_executor_pool *pool,
                            void (*visit)(void *self, const tb_executor_view *executor), void *self)
{
    pthread_mutex_lock(&pool->lock);
    for (const tb_pool_entry *each = pool->busy; each; each = each->next)
        visit(self, &(tb_executor_view){each->child->pid, each->instruction_id, each->descriptor_id,
                                        tb_clock_steady_ms() - each->since_ms});
    for (const tb_pool_entry *each = pool->idle; each; each = each->next)
        visit(self, &(tb_executor_view){each->child->pid});
    pthread_mutex_unlock(&pool->lock);
}
