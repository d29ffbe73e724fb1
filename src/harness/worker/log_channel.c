#include "worker/log_channel.h"

#include "base/log.h"
#include "proto/logging.pb-c.h"
#include "rpc/client.h"
#include "rpc/methods.h"
#include "util/clock.h"
#include "util/utf8.h"

static const Beam__LogEntry__Severity__Enum severities[] = {
    [TB_LOG_DEBUG] = BEAM__LOG_ENTRY__SEVERITY__ENUM__DEBUG,
    [TB_LOG_INFO] = BEAM__LOG_ENTRY__SEVERITY__ENUM__INFO,
    [TB_LOG_WARNING] = BEAM__LOG_ENTRY__SEVERITY__ENUM__WARN,
    [TB_LOG_ERROR] = BEAM__LOG_ENTRY__SEVERITY__ENUM__ERROR,
};

static tb_rpc_call *stream_of(tb_log_channel *channel)
{
    tb_error err;
    pthread_mutex_lock(&channel->lock);
    if (!channel->call && channel->address && !channel->is_closed &&
        tb_rpc_dial(channel->address, channel->worker_id, TB_METHOD_LOGGING, &channel->call,
                    &err) != TB_OK)
        channel->is_closed = true;
    tb_rpc_call *call = channel->call;
    pthread_mutex_unlock(&channel->lock);
    return call;
}

void tb_log_channel_write(tb_log_channel *channel, tb_log_level level, const char *instruction_id,
                          const char *transform_id, const char *message)
{
    int64_t now_ms = tb_clock_wall_ms();
    Beam__Timestamp timestamp = BEAM__TIMESTAMP__INIT;
    timestamp.seconds = now_ms / 1000;
    timestamp.nanos = (int32_t)(now_ms % 1000 * 1000000);

    Beam__LogEntry entry = BEAM__LOG_ENTRY__INIT;
    entry.severity = severities[level < TB_LOG_ERROR ? level : TB_LOG_ERROR];
    entry.timestamp = &timestamp;
    entry.instruction_id = (char *)instruction_id;
    entry.transform_id = (char *)transform_id;
    entry.message = strdup(message);
    if (entry.message)
        tb_utf8_repair(entry.message);

    Beam__LogEntry__List list = BEAM__LOG_ENTRY__LIST__INIT;
    list.n_log_entries = 1;
    list.log_entries = &(Beam__LogEntry *){&entry};

    tb_error err;
    tb_rpc_call *call = stream_of(channel);
    if (!call || !entry.message || tb_rpc_send_proto(call, &list, &err) != TB_OK)
        tb_log_stderr(level, "%s", message);
    free(entry.message);
}

void tb_log_channel_close(tb_log_channel *channel)
{
    pthread_mutex_lock(&channel->lock);
    channel->is_closed = true;
    pthread_mutex_unlock(&channel->lock);
    tb_rpc_call_end(channel->call);
}

void tb_log_channel_deinit(tb_log_channel *channel)
{
    tb_rpc_call_free(channel->call);
}
