#include "worker/executor.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/table.h"
#include "plugin/secrets.h"
#include "util/clock.h"
#include "worker/crash_report.h"
#include "worker/upcalls.h"

enum {
    MAX_CACHED_STAGES = 16,
    STAGE_IDLE_MS = 60000,
    TEARDOWN_GRACE_SECONDS = 5
};

typedef struct cached_stage {
    char *descriptor_id;
    tb_stage *stage;
    int64_t last_used_ms;
} cached_stage;

typedef struct unfinalized {
    struct unfinalized *next;
    tb_finalizer *finalizer;
    char instruction_id[];
} unfinalized;

typedef struct executor {
    const tb_registry *registry;
    const char *setup_failure;
    tb_upcalls upcalls;
    tb_runner runner;
    tb_link queries;
    cached_stage stages[MAX_CACHED_STAGES];
    tb_buffer input;

    pthread_mutex_t lock; /* Guards what the query thread reads, which is all below. */
    tb_stage *running;
    const char *running_id;
    unfinalized *unfinalized;
} executor;

static void evict(cached_stage *slot)
{
    tb_stage_free(slot->stage);
    free(slot->descriptor_id);
    *slot = (cached_stage){0};
}

static void evict_unused_since(executor *self, int64_t time_ms)
{
    for (size_t i = 0; i < MAX_CACHED_STAGES; i++)
        if (self->stages[i].last_used_ms < time_ms)
            evict(&self->stages[i]);
}

/* The slot that holds this descriptor's stage, or else the least recently used one, emptied. */
static cached_stage *slot_for(executor *self, const char *descriptor_id)
{
    cached_stage *oldest = self->stages;
    for (cached_stage *slot = self->stages; slot < self->stages + MAX_CACHED_STAGES; slot++) {
        if (slot->stage && strcmp(slot->descriptor_id, descriptor_id) == 0)
            return slot;
        if (slot->last_used_ms < oldest->last_used_ms)
            oldest = slot;
    }
    evict(oldest);
    return oldest;
}

static tb_status build_stage(executor *self, cached_stage *slot, const char *descriptor_id,
                             tb_error *err)
{
    if (self->setup_failure)
        return tb_error_set(err, TB_INVALID, "%s", self->setup_failure);
    if (!(slot->descriptor_id = strdup(descriptor_id)))
        return tb_error_nomem(err);
    tb_frame answer;
    TB_TRY(tb_upcalls_ask(&self->upcalls, &(tb_frame){TB_FRAME_WANT_DESCRIPTOR}, &answer,
                          &self->input, err));
    TB_TRY(tb_secrets_import(answer.detail, err));
    return tb_stage_new(self->registry, tb_buffer_bytes(&self->input), &self->runner, &slot->stage,
                        err);
}

static void set_running(executor *self, tb_stage *stage, const char *instruction_id)
{
    pthread_mutex_lock(&self->lock);
    self->running = stage;
    self->running_id = instruction_id;
    pthread_mutex_unlock(&self->lock);
}

static tb_status feed(executor *self, tb_stage *stage, tb_error *err)
{
    /* An upcall made during the push reuses the memory of the frame's names. */
    tb_arena names = {0};
    tb_status status = TB_OK;
    while (status == TB_OK && tb_stage_wants_input(stage)) {
        tb_frame in;
        status = tb_upcalls_ask(&self->upcalls, &(tb_frame){TB_FRAME_WANT_INPUT}, &in, &self->input,
                                err);
        if (status != TB_OK)
            break;
        tb_arena_reset(&names);
        const char *transform_id = tb_arena_strdup(&names, in.name.data);
        const char *family = tb_arena_strdup(&names, in.detail.data);
        status = !transform_id || !family
                     ? tb_error_nomem(err)
                     : tb_stage_push(stage, transform_id, *family ? family : NULL,
                                     tb_buffer_bytes(&self->input), in.number, err);
    }
    tb_arena_deinit(&names);
    return status;
}

static tb_status run_stage(executor *self, tb_stage *stage, unfinalized *bundle,
                           tb_buffer *response, tb_error *err)
{
    TB_TRY(tb_stage_start(stage, err));
    set_running(self, stage, bundle->instruction_id);
    tb_status status = feed(self, stage, err);
    if (status == TB_OK)
        status = tb_stage_finish(stage, response, &bundle->finalizer, err);
    set_running(self, NULL, NULL);
    return status == TB_OK ? tb_buffer_check(response, err) : status;
}

static tb_status conclude(tb_link *link, tb_status outcome, const tb_error *cause,
                          const tb_buffer *response, bool awaits_finalization, tb_error *err)
{
    tb_bytes body = tb_buffer_bytes(response);
    tb_frame done = {TB_FRAME_DONE, .number = awaits_finalization, .body = tb_scatter_of(&body)};
    if (outcome == TB_OK)
        return tb_link_write(link, &done, err);
    return tb_link_write(link, &(tb_frame){TB_FRAME_FAILED, tb_key(cause->message)}, err);
}

static void unfinalized_free(unfinalized *bundle)
{
    if (bundle->finalizer)
        tb_finalizer_free(bundle->finalizer);
    free(bundle);
}

/* Fails only when the outcome cannot be reported. */
static tb_status run_bundle(executor *self, const tb_frame *start, tb_error *err)
{
    unfinalized *bundle = calloc(1, sizeof *bundle + start->name.size + 1);
    if (!bundle)
        return tb_error_nomem(err);
    memcpy(bundle->instruction_id, start->name.data, start->name.size);

    tb_error cause;
    tb_buffer response = {0};
    cached_stage *slot = slot_for(self, start->detail.data);
    self->upcalls.in_bundle = true;
    self->runner.repeats_side_inputs = start->number & TB_START_REPEATS_SIDE_INPUTS;
    self->runner.shares_one_watermark = start->number & TB_START_SHARES_ONE_WATERMARK;
    tb_status outcome = slot->stage ? TB_OK : build_stage(self, slot, start->detail.data, &cause);
    if (outcome == TB_OK)
        outcome = run_stage(self, slot->stage, bundle, &response, &cause);
    slot->last_used_ms = tb_clock_steady_ms();
    if (outcome != TB_OK)
        evict(slot);
    self->upcalls.in_bundle = false;
    /* A runner may send a whole partition as one message. */
    tb_buffer_deinit(&self->input);

    bool keep = outcome == TB_OK && bundle->finalizer;
    if (keep) {
        pthread_mutex_lock(&self->lock);
        bundle->next = self->unfinalized;
        self->unfinalized = bundle;
        pthread_mutex_unlock(&self->lock);
    } else {
        unfinalized_free(bundle);
    }
    tb_status status = conclude(&self->upcalls.link, outcome, &cause, &response, keep, err);
    tb_buffer_deinit(&response);
    return status;
}

static tb_status finalize(executor *self, const char *instruction_id, tb_error *err)
{
    pthread_mutex_lock(&self->lock);
    unfinalized **at = &self->unfinalized;
    while (*at && strcmp((*at)->instruction_id, instruction_id) != 0)
        at = &(*at)->next;
    unfinalized *bundle = *at;
    if (bundle)
        *at = bundle->next;
    pthread_mutex_unlock(&self->lock);
    if (!bundle)
        return TB_OK;
    tb_status status = tb_finalizer_run(bundle->finalizer, err);
    unfinalized_free(bundle);
    return status;
}

/* A query about a bundle that is not running gets an empty answer. */
static tb_status answer_query(executor *self, const tb_frame *query, tb_bytes request,
                              tb_buffer *response, tb_error *err)
{
    if (query->kind == TB_FRAME_FINALIZE)
        return finalize(self, query->name.data, err);
    pthread_mutex_lock(&self->lock);
    if (self->running && strcmp(self->running_id, query->name.data) == 0) {
        if (query->kind == TB_FRAME_SPLIT)
            tb_stage_split(self->running, request, response);
        else
            tb_stage_progress(self->running, response);
    }
    pthread_mutex_unlock(&self->lock);
    return tb_buffer_check(response, err);
}

static void *answer_queries(void *argument)
{
    executor *self = argument;
    tb_error err, cause;
    tb_frame query;
    tb_status status = TB_OK;
    while (status == TB_OK && tb_link_read(&self->queries, &query, &err) == TB_OK) {
        tb_buffer request = {0}, response = {0};
        status = tb_link_read_body(&self->queries, &query, &request, &err);
        if (status == TB_OK) {
            tb_status outcome =
                answer_query(self, &query, tb_buffer_bytes(&request), &response, &cause);
            status = conclude(&self->queries, outcome, &cause, &response, false, &err);
        }
        tb_buffer_deinit(&request);
        tb_buffer_deinit(&response);
    }
    shutdown(self->queries.fd, SHUT_RDWR);
    pthread_mutex_lock(&self->lock);
    if (self->running)
        tb_stage_cancel(self->running);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static void run_bundles(executor *self)
{
    tb_error err;
    tb_frame start;
    do {
        struct pollfd watched = {.fd = self->upcalls.link.fd, .events = POLLIN};
        do
            evict_unused_since(self, tb_clock_steady_ms() - STAGE_IDLE_MS);
        while (poll(&watched, 1, STAGE_IDLE_MS) == 0);
    } while (tb_link_read(&self->upcalls.link, &start, &err) == TB_OK &&
             run_bundle(self, &start, &err) == TB_OK);
}

tb_status tb_executor_run(const tb_executor_sockets *sockets, const tb_registry *registry,
                          const char *setup_failure, tb_error *err)
{
    executor self = {.registry = registry,
                     .setup_failure = setup_failure,
                     .upcalls = {.link.fd = sockets->bundles, .driver = pthread_self()},
                     .queries.fd = sockets->queries,
                     .lock = PTHREAD_MUTEX_INITIALIZER};
    self.runner = tb_upcalls_runner(&self.upcalls);
    tb_stash_file stash;
    if (sockets->stash >= 0 && tb_stash_file_attach(sockets->stash, &stash))
        self.runner.stash = &stash;
    pthread_t query_thread;
    int failure = pthread_create(&query_thread, NULL, answer_queries, &self);
    if (failure)
        return tb_error_set(err, TB_NOMEM, "starting a thread: %s", strerror(failure));

    run_bundles(&self);

    shutdown(self.queries.fd, SHUT_RDWR);
    pthread_join(query_thread, NULL);
    evict_unused_since(&self, INT64_MAX);
    for (unfinalized *bundle; (bundle = self.unfinalized); unfinalized_free(bundle))
        self.unfinalized = bundle->next;
    tb_link_deinit(&self.upcalls.link);
    tb_link_deinit(&self.queries);
    return TB_OK;
}

/* A global, since a fork handler is given nothing else. */
static tb_executor_sockets attached;

/* A plugin's own child must not hold the sockets open, or our death would go unnoticed. */
static void close_after_fork(void)
{
    close(attached.bundles);
    close(attached.queries);
    close(attached.crash_report);
    close(attached.stash);
    attached = (tb_executor_sockets){-1, -1, -1, -1};
}

/* Ends the process after its worker has gone, however stuck a plugin is. */
static void *watch_worker(void *unused)
{
    (void)unused;
    struct pollfd watched = {.fd = attached.crash_report, .events = POLLRDHUP};
    while (poll(&watched, 1, -1) < 0 && errno == EINTR)
        continue;
    sleep(TEARDOWN_GRACE_SECONDS);
    _exit(EXIT_FAILURE);
}

tb_status tb_executor_attach(const char *sockets, tb_executor_sockets *out, tb_error *err)
{
    if (sscanf(sockets, "%d,%d,%d,%d", &out->bundles, &out->queries, &out->crash_report,
               &out->stash) != 4 ||
        (out->stash >= 0 && fcntl(out->stash, F_SETFD, FD_CLOEXEC) != 0) ||
        fcntl(out->bundles, F_SETFD, FD_CLOEXEC) != 0 ||
        fcntl(out->queries, F_SETFD, FD_CLOEXEC) != 0 ||
        fcntl(out->crash_report, F_SETFD, FD_CLOEXEC) != 0)
        return tb_error_set(err, TB_INVALID, "only a worker may start an executor");
    attached = *out;
    prctl(PR_SET_NAME, "tiebeam");
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGTTOU, SIG_IGN); /* To a terminal, this is a background process that logs. */
    tb_crash_report_prepare(out->crash_report);
    pthread_atfork(NULL, NULL, close_after_fork);

    pthread_t watcher;
    int failure = pthread_create(&watcher, NULL, watch_worker, NULL);
    if (failure)
        return tb_error_set(err, TB_NOMEM, "starting a thread: %s", strerror(failure));
    pthread_detach(watcher);
    return TB_OK;
}
