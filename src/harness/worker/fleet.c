#include "worker/fleet.h"

#include "base/system.h"

/* An executor, and the bundle that it runs or last ran. */
typedef struct tb_posting {
    struct tb_posting *next;
    tb_child *child;
    const char *descriptor_id;
    int64_t since_ms;
    char instruction_id[];
} tb_posting;

static tb_posting *posting_new(const char *instruction_id, const char *descriptor_id)
{
    size_t first = strlen(instruction_id) + 1, second = strlen(descriptor_id) + 1;
    tb_posting *posting = calloc(1, sizeof *posting + first + second);
    if (posting) {
        posting->since_ms = tb_steady_clock_ms();
        memcpy(posting->instruction_id, instruction_id, first);
        posting->descriptor_id = memcpy(posting->instruction_id + first, descriptor_id, second);
    }
    return posting;
}

static void posting_free(tb_posting *posting)
{
    if (posting)
        tb_child_release(posting->child);
    free(posting);
}

static void push(tb_posting **list, tb_posting *posting)
{
    posting->next = *list;
    *list = posting;
}

static tb_posting *pop(tb_posting **list)
{
    tb_posting *posting = *list;
    if (posting)
        *list = posting->next;
    return posting;
}

static tb_posting **find(tb_posting **list, const char *instruction_id)
{
    while (*list && strcmp((*list)->instruction_id, instruction_id) != 0)
        list = &(*list)->next;
    return list;
}

void tb_fleet_init(tb_fleet *fleet, const tb_plugin_set *plugins)
{
    *fleet = (tb_fleet){.plugins = plugins, .lock = PTHREAD_MUTEX_INITIALIZER};
    tb_tasks_init(&fleet->departures);
}

void tb_fleet_close(tb_fleet *fleet)
{
    pthread_mutex_lock(&fleet->lock);
    fleet->is_closed = true;
    for (tb_posting *posting = fleet->busy; posting; posting = posting->next)
        tb_child_interrupt(posting->child);
    for (tb_posting *posting = fleet->idle; posting; posting = posting->next)
        tb_child_hang_up(posting->child);
    pthread_mutex_unlock(&fleet->lock);
}

void tb_fleet_deinit(tb_fleet *fleet)
{
    tb_tasks_deinit(&fleet->departures);
    while (fleet->unfinalized)
        posting_free(pop(&fleet->unfinalized));
    while (fleet->idle)
        posting_free(pop(&fleet->idle));
}

/* NULL when there is none. One that died while idle has lost nothing, and is dropped. */
static tb_child *take_idle(tb_fleet *fleet, const char *descriptor_id)
{
    for (;;) {
        pthread_mutex_lock(&fleet->lock);
        tb_posting **at = &fleet->idle;
        while (*at && strcmp((*at)->descriptor_id, descriptor_id) != 0)
            at = &(*at)->next;
        tb_posting *posting = pop(*at ? at : &fleet->idle);
        pthread_mutex_unlock(&fleet->lock);
        if (!posting)
            return NULL;
        tb_child *child = tb_child_is_gone(posting->child) ? NULL : tb_child_retain(posting->child);
        posting_free(posting);
        if (child)
            return child;
    }
}

tb_status tb_fleet_lend(tb_fleet *fleet, const char *instruction_id, const char *descriptor_id,
                        tb_child **out, tb_error *err)
{
    *out = NULL;
    tb_posting *posting = posting_new(instruction_id, descriptor_id);
    if (!posting)
        return tb_error_nomem(err);
    posting->child = take_idle(fleet, descriptor_id);
    tb_status status =
        posting->child ? TB_OK : tb_child_spawn(fleet->plugins, &posting->child, err);

    pthread_mutex_lock(&fleet->lock);
    if (status == TB_OK && fleet->is_closed)
        status = tb_error_set(err, TB_CANCELLED, "the worker is stopping");
    if (status == TB_OK) {
        push(&fleet->busy, posting);
        *out = posting->child;
    }
    pthread_mutex_unlock(&fleet->lock);
    if (status != TB_OK)
        posting_free(posting);
    return status;
}

static void see_off(void *posting)
{
    posting_free(posting);
}

void tb_fleet_take_back(tb_fleet *fleet, tb_child *child, bool awaits_finalization)
{
    pthread_mutex_lock(&fleet->lock);
    tb_posting **at = &fleet->busy;
    while ((*at)->child != child)
        at = &(*at)->next;
    tb_posting *posting = pop(at);
    child->division = TB_UNDIVIDED;
    tb_posting *note = awaits_finalization ? posting_new(posting->instruction_id, "") : NULL;
    if (note) {
        note->child = tb_child_retain(child);
        push(&fleet->unfinalized, note);
    }
    bool is_gone = tb_child_is_gone(child);
    if (!is_gone)
        push(&fleet->idle, posting);
    pthread_mutex_unlock(&fleet->lock);

    /* The bundle's answer must not wait for a stuck process to end. */
    tb_error err;
    if (is_gone && tb_tasks_start(&fleet->departures, see_off, posting, &err) != TB_OK)
        posting_free(posting);
}

tb_child *tb_fleet_find(tb_fleet *fleet, const char *instruction_id)
{
    pthread_mutex_lock(&fleet->lock);
    tb_posting *posting = *find(&fleet->busy, instruction_id);
    tb_child *child = posting ? tb_child_retain(posting->child) : NULL;
    pthread_mutex_unlock(&fleet->lock);
    return child;
}

tb_child *tb_fleet_claim_unfinalized(tb_fleet *fleet, const char *instruction_id)
{
    pthread_mutex_lock(&fleet->lock);
    tb_posting *note = pop(find(&fleet->unfinalized, instruction_id));
    pthread_mutex_unlock(&fleet->lock);
    tb_child *child = note ? note->child : NULL;
    free(note);
    return child;
}

bool tb_fleet_awaits_finalization(tb_fleet *fleet)
{
    pthread_mutex_lock(&fleet->lock);
    bool awaits = fleet->unfinalized != NULL;
    pthread_mutex_unlock(&fleet->lock);
    return awaits;
}

void tb_fleet_visit(tb_fleet *fleet, void (*visit)(void *self, const tb_executor_view *executor),
                    void *self)
{
    pthread_mutex_lock(&fleet->lock);
    for (const tb_posting *each = fleet->busy; each; each = each->next)
        visit(self, &(tb_executor_view){each->child->pid, each->instruction_id, each->descriptor_id,
                                        tb_steady_clock_ms() - each->since_ms});
    for (const tb_posting *each = fleet->idle; each; each = each->next)
        visit(self, &(tb_executor_view){each->child->pid});
    pthread_mutex_unlock(&fleet->lock);
}
