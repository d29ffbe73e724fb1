#include "operator.h"

tb_status tb_operator_call(tb_operator *op, tb_status (*callback)(tb_operator *, tb_error *),
                           tb_phase phase, tb_error *err)
{
    tb_stopwatch_switch(&op->stage->stopwatch, &op->times[phase]);
    tb_status status = callback ? callback(op, err) : TB_OK;
    tb_stopwatch_switch(&op->stage->stopwatch, NULL);
    return status;
}

tb_status tb_edge_deliver(tb_edge *edge, const tb_batch *batch, tb_error *err)
{
    if (!edge)
        return TB_OK;
    tb_tally_add(&edge->element_count, (int64_t)batch->count);
    for (size_t i = 0; i < edge->consumer_count; i++) {
        tb_operator *op = edge->consumers[i];
        tb_stopwatch *watch = &op->stage->stopwatch;
        tb_time_spent *before = tb_stopwatch_switch(watch, &op->times[TB_PHASE_PROCESS]);
        tb_status status = op->ops->consume(op, batch, err);
        tb_stopwatch_switch(watch, before);
        TB_TRY(status);
    }
    return TB_OK;
}

tb_status tb_edge_deliver_one(tb_edge *edge, tb_value value, int64_t timestamp_ms,
                              const tb_batch *origin, tb_error *err)
{
    tb_batch batch = {&value, &timestamp_ms, 1, timestamp_ms, origin->window, origin->pane};
    return tb_edge_deliver(edge, &batch, err);
}

bool tb_edge_reads_field(const tb_edge *edge, uint32_t field)
{
    for (size_t i = 0; edge && i < edge->consumer_count; i++) {
        const tb_operator *consumer = edge->consumers[i];
        if (!consumer->ops->reads_field || consumer->ops->reads_field(consumer, field))
            return true;
    }
    return false;
}

tb_status tb_operator_send(tb_operator *op, const char *timer_family, tb_buffer *buffer,
                           tb_error *err)
{
    TB_TRY(tb_buffer_check(buffer, err));
    tb_bytes data = tb_buffer_bytes(buffer);
    buffer->size = 0;
    const tb_runner *runner = op->stage->runner;
    return data.size ? runner->send(runner->self, op->id, timer_family, data, err) : TB_OK;
}

tb_status tb_operator_send_last(tb_operator *op, const char *timer_family, tb_buffer *buffer,
                                tb_error *err)
{
    TB_TRY(tb_operator_send(op, timer_family, buffer, err));
    const tb_runner *runner = op->stage->runner;
    return runner->send(runner->self, op->id, timer_family, tb_bytes_of(NULL, 0), err);
}
