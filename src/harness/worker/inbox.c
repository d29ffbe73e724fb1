#include "worker/inbox.h"

#include "rpc/tasks.h"
#include "util/clock.h"
#include "worker/spill.h"

enum {
    /* A runner stops sending for a failed bundle long before this many more have failed. */
    REMEMBERED_FAILURES = 1024
};

typedef struct queued_part {
    struct queued_part *next;
    tb_elements_part part;
    tb_rpc_message *message;
    bool is_spilled;
    char names[];
} queued_part;

typedef struct queue {
    struct queue *next;
    queued_part *first;
    queued_part *last;
    size_t held_bytes;
    int64_t moved_at_ms;
    queued_part *lent;
    tb_spill spill;
    tb_status status;
    tb_error failure;
    char instruction_id[];
} queue;

struct tb_inbox {
    tb_inbox_limits limits;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    queue *queues;
    char *failed_ids[REMEMBERED_FAILURES];
    size_t failure_count;
    bool is_closed;
    tb_error reason;
};

static queued_part *parcel_new(const tb_elements_part *part)
{
    size_t first = strlen(part->transform_id) + 1, second = strlen(part->timer_family) + 1;
    queued_part *made = calloc(1, sizeof *made + first + second);
    if (made) {
        made->part = *part;
        made->part.transform_id = memcpy(made->names, part->transform_id, first);
        made->part.timer_family = memcpy(made->names + first, part->timer_family, second);
    }
    return made;
}

static void parcel_free(queued_part *item)
{
    if (item)
        tb_rpc_message_release(item->message);
    free(item);
}

static size_t held_by(const queued_part *item)
{
    return item->is_spilled ? 0 : sizeof *item + item->part.payload.size;
}

static void queue_free(queue *waiting)
{
    for (queued_part *item; (item = waiting->first); parcel_free(item))
        waiting->first = item->next;
    parcel_free(waiting->lent);
    tb_spill_deinit(&waiting->spill);
    free(waiting);
}

static queue **find(tb_inbox *inbox, const char *instruction_id)
{
    queue **at = &inbox->queues;
    while (*at && strcmp((*at)->instruction_id, instruction_id) != 0)
        at = &(*at)->next;
    return at;
}

static bool has_failed(const tb_inbox *inbox, const char *instruction_id)
{
    for (size_t i = 0; i < inbox->failure_count && i < REMEMBERED_FAILURES; i++)
        if (inbox->failed_ids[i] && strcmp(inbox->failed_ids[i], instruction_id) == 0)
            return true;
    return false;
}

static void close_locked(tb_inbox *inbox, const char *reason)
{
    if (!inbox->is_closed)
        tb_error_format(&inbox->reason, "%s", reason);
    inbox->is_closed = true;
    pthread_cond_broadcast(&inbox->changed);
}

/* Adds the queue if it is new. NULL closes the inbox, since input would be lost. */
static queue *queue_for(tb_inbox *inbox, const char *instruction_id)
{
    queue **at = find(inbox, instruction_id);
    size_t size = strlen(instruction_id) + 1;
    if (!*at && (*at = calloc(1, sizeof **at + size)))
        memcpy((*at)->instruction_id, instruction_id, size);
    if (!*at)
        close_locked(inbox, "out of memory");
    return *at;
}

tb_inbox *tb_inbox_new(tb_inbox_limits limits)
{
    tb_inbox *inbox = malloc(sizeof *inbox);
    if (inbox)
        *inbox = (tb_inbox){limits, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    return inbox;
}

void tb_inbox_free(tb_inbox *inbox)
{
    if (!inbox)
        return;
    for (queue *waiting; (waiting = inbox->queues); queue_free(waiting))
        inbox->queues = waiting->next;
    for (size_t i = 0; i < REMEMBERED_FAILURES; i++)
        free(inbox->failed_ids[i]);
    free(inbox);
}

static bool is_full(const tb_inbox *inbox, const queue *waiting)
{
    return waiting->held_bytes >= inbox->limits.queue_bytes;
}

/* Waits until the queue has room or has stalled. NULL when the part is no longer wanted. */
static queue *await_room(tb_inbox *inbox, const char *instruction_id)
{
    for (;;) {
        if (inbox->is_closed ||
            (!*find(inbox, instruction_id) && has_failed(inbox, instruction_id)))
            return NULL;
        queue *waiting = queue_for(inbox, instruction_id);
        if (!waiting || waiting->status != TB_OK)
            return NULL;
        int64_t now_ms = tb_clock_steady_ms();
        if (!is_full(inbox, waiting))
            waiting->moved_at_ms = now_ms;
        int64_t patience_ms = waiting->moved_at_ms + inbox->limits.stall_ms - now_ms;
        if (!is_full(inbox, waiting) || patience_ms <= 0)
            return waiting;
        struct timespec deadline = tb_deadline_after(patience_ms);
        pthread_cond_clockwait(&inbox->changed, &inbox->lock, CLOCK_MONOTONIC, &deadline);
    }
}

static tb_status enqueue(queue *waiting, const tb_elements_part *part, tb_rpc_message *message,
                         bool spill, tb_error *err)
{
    queued_part *item = parcel_new(part);
    if (!item)
        return tb_error_nomem(err);
    item->part.instruction_id = waiting->instruction_id;
    item->is_spilled = spill && part->payload.size;
    if (!item->is_spilled && part->payload.size)
        item->message = tb_rpc_message_retain(message);
    *(waiting->first ? &waiting->last->next : &waiting->first) = item;
    waiting->last = item;
    waiting->held_bytes += held_by(item);
    return item->is_spilled ? tb_spill_write(&waiting->spill, part->payload, err) : TB_OK;
}

void tb_inbox_put(tb_inbox *inbox, const tb_elements_part *part, tb_rpc_message *message)
{
    pthread_mutex_lock(&inbox->lock);
    queue *waiting = await_room(inbox, part->instruction_id);
    if (waiting) {
        waiting->status =
            enqueue(waiting, part, message, is_full(inbox, waiting), &waiting->failure);
        pthread_cond_broadcast(&inbox->changed);
    }
    pthread_mutex_unlock(&inbox->lock);
}

static tb_status take_locked(tb_inbox *inbox, const char *instruction_id, tb_elements_part *out,
                             tb_error *err)
{
    queue *waiting = queue_for(inbox, instruction_id);
    if (!waiting)
        return tb_error_nomem(err);
    parcel_free(waiting->lent);
    waiting->lent = NULL;
    while (!waiting->first && waiting->status == TB_OK && !inbox->is_closed)
        pthread_cond_wait(&inbox->changed, &inbox->lock);
    if (waiting->status != TB_OK)
        return tb_error_set(err, waiting->status, "%s", waiting->failure.message);
    if (!waiting->first)
        return tb_error_set(err, TB_IO, "%s", inbox->reason.message);

    queued_part *item = waiting->lent = waiting->first;
    waiting->first = item->next;
    waiting->held_bytes -= held_by(item);
    waiting->moved_at_ms = tb_clock_steady_ms();
    pthread_cond_broadcast(&inbox->changed);
    *out = item->part;
    return item->is_spilled ? tb_spill_read(&waiting->spill, out->payload.size, &out->payload, err)
                            : TB_OK;
}

tb_status tb_inbox_take(tb_inbox *inbox, const char *instruction_id, tb_elements_part *out,
                        tb_error *err)
{
    pthread_mutex_lock(&inbox->lock);
    tb_status status = take_locked(inbox, instruction_id, out, err);
    pthread_mutex_unlock(&inbox->lock);
    return status;
}

void tb_inbox_end_bundle(tb_inbox *inbox, const char *instruction_id, bool failed)
{
    pthread_mutex_lock(&inbox->lock);
    queue **at = find(inbox, instruction_id);
    queue *ended = *at;
    if (ended)
        *at = ended->next;
    if (failed) {
        char **slot = &inbox->failed_ids[inbox->failure_count++ % REMEMBERED_FAILURES];
        free(*slot);
        *slot = strdup(instruction_id);
    }
    pthread_cond_broadcast(&inbox->changed);
    pthread_mutex_unlock(&inbox->lock);
    if (ended)
        queue_free(ended);
}

void tb_inbox_close(tb_inbox *inbox, const char *reason)
{
    pthread_mutex_lock(&inbox->lock);
    close_locked(inbox, reason);
    pthread_mutex_unlock(&inbox->lock);
}
