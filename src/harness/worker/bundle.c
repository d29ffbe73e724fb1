#include "worker/bundle.h"

#include "base/log.h"
#include "worker/dispatcher.h"
#include "worker/relay.h"
#include "worker/responses.h"

enum {
    /* Each time that this much work has been dispatched and more waits, a lane may be added. Less
     * is done before a new process has started. */
    LANE_WORK = 2 << 20
};

/* Of all the workers in this process, since they share its cores. */
static atomic_size_t running_lanes;

typedef struct lane {
    struct lane *next;
    struct bundle *bundle;
    tb_child *child; /* NULL unless it is running. */
} lane;

typedef struct bundle {
    tb_relay relay;
    const char *descriptor_id;
    tb_tasks added_lanes;
    tb_buffer unended_outputs; /* The first lane's list of their ids, each ending in a NUL. */

    pthread_mutex_t dispatching; /* Taken before `lock`. */
    tb_dispatcher dispatcher;
    size_t lane_count;

    pthread_mutex_t lock; /* Guards all below, and each lane's `child`. */
    lane first;
    tb_buffer *responses;
    tb_status status; /* Of the first lane to fail. */
    tb_error failure;
} bundle;

static void run_added_lane(void *argument);

/* A split counts elements as one executor sees them, so a bundle is split or shared, never both. */
static bool start_lane(bundle *self)
{
    lane *added = calloc(1, sizeof *added);
    tb_error ignored;
    pthread_mutex_lock(&self->lock);
    bool may_start = added && self->first.child && self->status == TB_OK &&
                     tb_child_divide(self->first.child, TB_DIVIDED_BY_LANES);
    if (may_start) {
        *added = (lane){self->first.next, self};
        self->first.next = added;
    }
    pthread_mutex_unlock(&self->lock);
    if (!may_start)
        free(added);
    return may_start &&
           tb_tasks_start(&self->added_lanes, run_added_lane, added, &ignored) == TB_OK;
}

static void add_lane_if_worthwhile(bundle *self)
{
    if (!tb_dispatcher_has_more(&self->dispatcher) ||
        self->dispatcher.dispatched_work < (double)self->lane_count * LANE_WORK)
        return;
    if (running_lanes++ < self->relay.session->provision.lane_limit && start_lane(self))
        self->lane_count++;
    else
        running_lanes--;
}

static tb_status dispatch_input(const lane *own, tb_error *err)
{
    bundle *self = own->bundle;
    tb_elements_part part;
    pthread_mutex_lock(&self->dispatching);
    tb_status status = tb_dispatcher_next(&self->dispatcher, &part, err);
    if (status == TB_OK) {
        tb_frame frame = {TB_FRAME_INPUT, tb_key(part.transform_id), tb_key(part.timer_family),
                          part.is_last, part.payload};
        add_lane_if_worthwhile(self);
        status = tb_link_write(&own->child->bundles, &frame, err);
    }
    pthread_mutex_unlock(&self->dispatching);
    return status;
}

static tb_status handle_frame(const lane *own, const tb_frame *frame, tb_error *err)
{
    bundle *self = own->bundle;
    if (frame->kind == TB_FRAME_WANT_INPUT)
        return dispatch_input(own, err);
    /* An output ends after the input has, and by then `lane_count` no longer changes. */
    if (frame->kind != TB_FRAME_OUTPUT || frame->body.size || self->lane_count == 1)
        return tb_relay_frame(&self->relay, own->child, frame, err);
    if (own != &self->first)
        return TB_OK;
    tb_buffer_append(&self->unended_outputs, frame->name.data, frame->name.size + 1);
    return tb_buffer_check(&self->unended_outputs, err);
}

/* No lane waits for another, which might need a lock that it holds. So outputs end after all. */
static tb_status end_outputs(const bundle *self, tb_error *err)
{
    const tb_buffer *ids = &self->unended_outputs;
    for (size_t at = 0; at < ids->size; at += strlen(ids->data + at) + 1)
        TB_TRY(tb_relay_end_output(&self->relay, ids->data + at, err));
    return TB_OK;
}

/* Ends on a DONE or FAILED frame. After a failure here, the executor cannot be used again. */
static tb_status serve_executor(const lane *own, tb_frame *last, tb_buffer *response, tb_error *err)
{
    tb_link *link = &own->child->bundles;
    const tb_quirks *quirks = &own->bundle->relay.session->provision.quirks;
    tb_frame start = {TB_FRAME_START, tb_key(own->bundle->relay.instruction_id),
                      tb_key(own->bundle->descriptor_id),
                      (quirks->repeats_side_inputs ? TB_START_REPEATS_SIDE_INPUTS : 0) |
                          (quirks->shares_one_watermark ? TB_START_SHARES_ONE_WATERMARK : 0)};
    TB_TRY(tb_link_write(link, &start, err));
    for (;;) {
        TB_TRY(tb_link_read(link, last, err));
        if (last->kind == TB_FRAME_DONE || last->kind == TB_FRAME_FAILED)
            break;
        TB_TRY(handle_frame(own, last, err));
    }
    TB_TRY(tb_link_read_body(link, last, response, err));
    return tb_state_channel_settle(&own->child->state, err);
}

/* Gives up on the executor. If it is the one that went, its death is the cause to report. */
static void abandon(const lane *own, tb_status status, tb_error *err)
{
    const tb_relay *relay = &own->bundle->relay;
    bool has_died = own->child->bundles.is_broken && status == TB_IO;
    tb_child_interrupt(own->child);
    if (relay->session->executors.is_closed) {
        tb_error_format(err, "the worker is stopping");
    } else if (!has_died || !tb_child_explain_death(own->child, err)) {
        tb_error cause = *err;
        tb_error_format(err, "%s, while running: %s", cause.message, relay->descriptor->steps);
    }
}

static void begin_lane(lane *own, tb_child *child)
{
    child->runs_bounded_read = own->bundle->relay.descriptor->is_bounded_read;
    pthread_mutex_lock(&own->bundle->lock);
    own->child = child;
    if (own->bundle->status != TB_OK)
        tb_child_interrupt(child);
    pthread_mutex_unlock(&own->bundle->lock);
}

/* The first failure is the bundle's, and stops the other lanes. */
static void end_lane(lane *own, tb_status status, const tb_error *cause, tb_bytes response)
{
    bundle *self = own->bundle;
    pthread_mutex_lock(&self->lock);
    own->child = NULL;
    tb_buffer_append(self->responses, response.data, response.size);
    if (status != TB_OK && self->status == TB_OK) {
        self->status = status;
        self->failure = *cause;
        for (const lane *other = &self->first; other; other = other->next)
            if (other->child)
                tb_child_interrupt(other->child);
    }
    pthread_mutex_unlock(&self->lock);
}

static void run_lane(lane *own, tb_child *child)
{
    tb_frame last;
    tb_error err;
    tb_buffer response = {0};
    begin_lane(own, child);
    tb_status status = serve_executor(own, &last, &response, &err);
    if (status != TB_OK)
        abandon(own, status, &err);
    else if (last.kind == TB_FRAME_FAILED)
        status = tb_error_set(&err, TB_INVALID, "%s", last.name.data);
    end_lane(own, status, &err, tb_buffer_bytes(&response));
    tb_buffer_deinit(&response);
    tb_executor_pool_release(&own->bundle->relay.session->executors, child,
                             status == TB_OK && last.number);
}

/* Its executor is lent under no id, so the runner's queries go to the first lane. If none can be
 * started, the other lanes do the work. */
static void run_added_lane(void *argument)
{
    lane *own = argument;
    tb_session *session = own->bundle->relay.session;
    tb_child *child;
    tb_error err;
    if (tb_executor_pool_acquire(&session->executors, "", own->bundle->descriptor_id, &child,
                                 &err) == TB_OK)
        run_lane(own, child);
    else
        tb_log_stderr(TB_LOG_DEBUG, "a bundle goes without another core: %s", err.message);
    running_lanes--;
}

static tb_status prepare(bundle *self, tb_error *err)
{
    tb_relay *relay = &self->relay;
    tb_session *session = relay->session;
    TB_TRY(tb_descriptors_get(&session->descriptors, session->control_channel, self->descriptor_id,
                              &relay->descriptor, err));
    const tb_descriptor *descriptor = relay->descriptor;
    tb_log_stderr(TB_LOG_DEBUG, "worker %s runs: %s", session->provision.worker_id,
                  descriptor->steps);
    if (!descriptor->data_address)
        return tb_error_set(err, TB_INVALID, "stage '%s' names no data service",
                            self->descriptor_id);
    /* Even a bundle that must fail connects: Java's runners report nothing until it has. */
    TB_TRY(tb_data_channels_get(&session->data, descriptor->data_address, &relay->data, err));
    if (session->provision.failure)
        return tb_error_set(err, TB_INVALID, "%s", session->provision.failure);
    if (session->is_draining)
        return tb_error_set(err, TB_CANCELLED, "the worker is stopping");
    self->dispatcher.flush_check.descriptor = descriptor;
    if (session->provision.lane_limit > 1)
        tb_dispatcher_cut_portions(&self->dispatcher, descriptor);
    return TB_OK;
}

static tb_status execute(bundle *self, tb_error *err)
{
    tb_child *child;
    TB_TRY(tb_executor_pool_acquire(&self->relay.session->executors, self->relay.instruction_id,
                                    self->descriptor_id, &child, err));
    tb_tasks_init(&self->added_lanes);
    running_lanes++;
    run_lane(&self->first, child);
    running_lanes--;
    tb_tasks_deinit(&self->added_lanes);
    for (lane *added; (added = self->first.next); free(added))
        self->first.next = added->next;

    if (self->status != TB_OK) {
        *err = self->failure;
        return self->status;
    }
    TB_TRY(end_outputs(self, err));
    return self->lane_count > 1 ? tb_responses_merge(self->responses, err)
                                : tb_buffer_check(self->responses, err);
}

tb_status tb_bundle_run(tb_session *session, const char *instruction_id, const char *descriptor_id,
                        tb_buffer *response, tb_held_output *held, tb_error *err)
{
    bundle self = {.relay = {session, instruction_id},
                   .descriptor_id = descriptor_id,
                   .dispatching = PTHREAD_MUTEX_INITIALIZER,
                   .dispatcher = {session->data.inbox, instruction_id, session->stash},
                   .lane_count = 1,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .first.bundle = &self,
                   .responses = response};
    if (session->provision.quirks.reads_output_after_answer)
        self.relay.held = held;
    tb_flush_check_init(&self.dispatcher.flush_check, &session->flush_watch);
    tb_status status = prepare(&self, err);
    if (status == TB_OK)
        status = execute(&self, err);
    tb_dispatcher_deinit(&self.dispatcher);
    tb_buffer_deinit(&self.unended_outputs);
    tb_inbox_end_bundle(session->data.inbox, instruction_id, status != TB_OK);
    return status;
}
