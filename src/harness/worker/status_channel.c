#include "worker/status_channel.h"

#include <inttypes.h>
#include <unistd.h>

#include "proto/status.pb-c.h"
#include "rpc/methods.h"
#include "util/utf8.h"
#include "worker/session.h"

typedef struct page {
    tb_session *session;
    tb_buffer text;
} page;

static long resident_mib(pid_t pid)
{
    char path[64];
    long pages = 0;
    snprintf(path, sizeof path, "/proc/%d/statm", (int)pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    bool is_read = fscanf(file, "%*s %ld", &pages) == 1;
    fclose(file);
    return is_read ? pages * sysconf(_SC_PAGESIZE) >> 20 : 0;
}

static void describe_executor(void *self, const tb_executor_view *executor)
{
    page *out = self;
    tb_buffer_printf(&out->text, "Executor %d, %ld MiB: ", (int)executor->pid,
                     resident_mib(executor->pid));
    if (!executor->instruction_id) {
        tb_buffer_printf(&out->text, "idle\n");
        return;
    }
    const tb_descriptor *stage =
        tb_descriptors_find(&out->session->descriptors, executor->descriptor_id);
    tb_buffer_printf(&out->text, "%s%s for %" PRId64 " s, in %s\n",
                     *executor->instruction_id ? "bundle " : "a lane", executor->instruction_id,
                     executor->busy_ms / 1000, stage ? stage->steps : executor->descriptor_id);
}

static tb_status answer(tb_session *session, char *id, tb_error *err)
{
    page out = {session};
    const tb_provision *provision = &session->provision;
    tb_buffer_printf(&out.text, "Tiebeam " TIEBEAM_VERSION ", worker %s, process %d, %ld MiB%s\n",
                     provision->worker_id, (int)getpid(), resident_mib(getpid()),
                     session->is_draining ? ", stopping" : "");
    if (provision->failure)
        tb_buffer_printf(&out.text, "No bundle can run: %s\n", provision->failure);
    tb_executor_pool_visit(&session->executors, describe_executor, &out);

    Beam__WorkerStatusResponse response = BEAM__WORKER_STATUS_RESPONSE__INIT;
    response.id = id;
    if (out.text.failed) {
        response.error = "out of memory";
    } else {
        tb_utf8_repair(out.text.data);
        response.status_info = out.text.data;
    }
    tb_status status = tb_rpc_send_proto(session->status.call, &response, err);
    tb_buffer_deinit(&out.text);
    return status;
}

/* A job does not depend on this stream, so its failure is nobody's error. */
static void answer_requests(void *argument)
{
    tb_session *session = argument;
    tb_arena arena = {0};
    tb_error err;
    Beam__WorkerStatusRequest *request;
    while (tb_rpc_receive_proto(session->status.call, &beam__worker_status_request__descriptor,
                                &arena, &request, &err) == TB_OK &&
           request && answer(session, request->id, &err) == TB_OK)
        tb_arena_reset(&arena);
    tb_arena_deinit(&arena);
}

tb_status tb_status_channel_open(tb_session *session, tb_error *err)
{
    const tb_provision *provision = &session->provision;
    if (!provision->status_endpoint)
        return TB_OK;
    tb_tasks_init(&session->status.tasks);
    TB_TRY(tb_rpc_dial(provision->status_endpoint, provision->worker_id, TB_METHOD_WORKER_STATUS,
                       &session->status.call, err));
    return tb_tasks_start(&session->status.tasks, answer_requests, session, err);
}

void tb_status_channel_close(tb_status_channel *channel)
{
    if (!channel->call)
        return;
    tb_rpc_call_end(channel->call);
    tb_tasks_deinit(&channel->tasks);
    tb_rpc_call_free(channel->call);
}
