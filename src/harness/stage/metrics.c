#include "metrics.h"

#include <tiebeam/context.h>

#include "data/proto.h"
#include "data/wire.h"
#include "util/clock.h"

#define SUM_TYPE "beam:metrics:sum_int64:v1"

struct tb_metric {
    tb_metric *older;
    const char *name;
    uint32_t kind;
    tb_summary updates; /* Of this bundle. A gauge's reading is their `sum`. */
    _Atomic int64_t updated_ms;
};

void tb_summary_add(tb_summary *summary, int64_t value)
{
    if (summary->count == 0 || value < summary->min)
        summary->min = value;
    if (summary->count == 0 || value > summary->max)
        summary->max = value;
    tb_tally_add(&summary->sum, value);
    tb_tally_add(&summary->count, 1);
}

void tb_summary_reset(tb_summary *summary)
{
    summary->count = 0;
    summary->sum = 0;
}

static tb_metric *find_or_add(tb_metrics *metrics, uint32_t kind, const char *name)
{
    tb_table_entry *entry = tb_table_insert(&metrics->by_name[kind], tb_key(name));
    if (!entry || entry->value)
        return entry ? entry->value : NULL;
    tb_metric *metric = calloc(1, sizeof *metric);
    if (!metric)
        return NULL;
    metric->older = metrics->newest;
    metric->name = entry->key.data;
    metric->kind = kind;
    metrics->newest = entry->value = metric;
    return metric;
}

tb_status tb_metrics_record(tb_metrics *metrics, uint32_t kind, const char *name, int64_t value,
                            tb_error *err)
{
    if (kind >= TB_COUNT(metrics->by_name) || !name || !*name)
        return tb_error_set(err, TB_INVALID, "a metric needs a name and a known kind");
    tb_metric *metric = find_or_add(metrics, kind, name);
    if (!metric)
        return tb_error_nomem(err);

    if (kind == TB_METRIC_GAUGE) {
        metric->updates.sum = value;
        metric->updated_ms = tb_clock_wall_ms();
        tb_tally_add(&metric->updates.count, 1);
    } else {
        tb_summary_add(&metric->updates, value);
    }
    return TB_OK;
}

void tb_metrics_reset(tb_metrics *metrics)
{
    for (tb_metric *metric = metrics->newest; metric; metric = metric->older)
        tb_summary_reset(&metric->updates);
}

void tb_metrics_deinit(tb_metrics *metrics)
{
    for (size_t kind = 0; kind < TB_COUNT(metrics->by_name); kind++) {
        for (size_t i = 0; i < metrics->by_name[kind].count; i++)
            free(metrics->by_name[kind].entries[i].value);
        tb_table_deinit(&metrics->by_name[kind]);
    }
}

/* Adds an info whose payload is what `report->payload` holds. `labels` is key, value, ..., NULL. */
static void add_info(tb_report *report, const char *urn, const char *type,
                     const char *const *labels)
{
    enum {
        MAX_LABELS = 3
    };
    struct {
        Beam__MonitoringInfo info;
        Beam__MonitoringInfo__LabelsEntry labels[MAX_LABELS], *label_list[MAX_LABELS];
    } *parts = tb_arena_alloc(&report->arena, sizeof *parts);
    size_t size = report->payload.size;
    const char *payload = tb_arena_copy(&report->arena, report->payload.data, size);
    report->payload.size = 0;
    if (!parts || !payload || report->payload.failed) {
        report->infos.failed = true;
        return;
    }

    Beam__MonitoringInfo *info = &parts->info;
    beam__monitoring_info__init(info);
    info->urn = (char *)urn;
    info->type = (char *)type;
    info->payload = tb_proto_data(tb_bytes_of(payload, size));
    info->labels = parts->label_list;
    for (; *labels; labels += 2) {
        Beam__MonitoringInfo__LabelsEntry *label = &parts->labels[info->n_labels];
        beam__monitoring_info__labels_entry__init(label);
        label->key = (char *)labels[0];
        label->value = (char *)labels[1];
        info->labels[info->n_labels++] = label;
    }
    tb_buffer_append(&report->infos, &info, sizeof info);
}

static void add_number(tb_report *report, int64_t number)
{
    tb_varint_put(&report->payload, (uint64_t)number);
}

static void add_distribution(tb_report *report, const char *urn, const char *const *labels,
                             const tb_summary *summary)
{
    add_number(report, summary->count);
    add_number(report, summary->sum);
    add_number(report, summary->min);
    add_number(report, summary->max);
    add_info(report, urn, "beam:metrics:distribution_int64:v1", labels);
}

void tb_report_metrics(tb_report *report, const char *transform_id, const tb_metrics *metrics)
{
    for (const tb_metric *metric = metrics->newest; metric; metric = metric->older) {
        if (metric->updates.count == 0)
            continue;
        const char *labels[] = {"PTRANSFORM", transform_id, "NAMESPACE", metrics->space,
                                "NAME",       metric->name, NULL};
        if (metric->kind == TB_METRIC_COUNTER) {
            add_number(report, metric->updates.sum);
            add_info(report, "beam:metric:user:sum_int64:v1", SUM_TYPE, labels);
        } else if (metric->kind == TB_METRIC_GAUGE) {
            add_number(report, metric->updated_ms);
            add_number(report, metric->updates.sum);
            add_info(report, "beam:metric:user:latest_int64:v1", "beam:metrics:latest_int64:v1",
                     labels);
        } else {
            add_distribution(report, "beam:metric:user:distribution_int64:v1", labels,
                             &metric->updates);
        }
    }
}

void tb_report_element_count(tb_report *report, const char *collection_id, int64_t count)
{
    add_number(report, count);
    add_info(report, "beam:metric:element_count:v1", SUM_TYPE,
             (const char *[]){"PCOLLECTION", collection_id, NULL});
}

void tb_report_sizes(tb_report *report, const char *collection_id, const tb_summary *sizes)
{
    if (sizes->count > 0)
        add_distribution(report, "beam:metric:sampled_byte_size:v1",
                         (const char *[]){"PCOLLECTION", collection_id, NULL}, sizes);
}

void tb_report_times(tb_report *report, const char *transform_id,
                     const int64_t times_ms[TB_PHASE_COUNT])
{
    static const char *const urns[] = {
        [TB_PHASE_START] = "beam:metric:pardo_execution_time:start_bundle_msecs:v1",
        [TB_PHASE_PROCESS] = "beam:metric:pardo_execution_time:process_bundle_msecs:v1",
        [TB_PHASE_FINISH] = "beam:metric:pardo_execution_time:finish_bundle_msecs:v1",
    };
    const char *labels[] = {"PTRANSFORM", transform_id, NULL};
    int64_t total_ms = 0;
    for (size_t phase = 0; phase < TB_PHASE_COUNT; phase++) {
        total_ms += times_ms[phase];
        add_number(report, times_ms[phase]);
        add_info(report, urns[phase], SUM_TYPE, labels);
    }
    add_number(report, total_ms);
    add_info(report, "beam:metric:ptransform_execution_time:total_msecs:v1", SUM_TYPE, labels);
}

void tb_report_read_index(tb_report *report, const char *transform_id, int64_t index)
{
    add_number(report, index);
    add_info(report, "beam:metric:data_channel:read_index:v1", SUM_TYPE,
             (const char *[]){"PTRANSFORM", transform_id, NULL});
}

/* The payload is an iterable of doubles, one for each element in hand. */
static void add_work(tb_report *report, const char *urn, const char *transform_id, double amount)
{
    uint64_t bits;
    memcpy(&bits, &amount, sizeof bits);
    tb_wire_write_big_endian(&report->payload, 4, 1);
    tb_wire_write_big_endian(&report->payload, 8, bits);
    add_info(report, urn, "beam:metrics:progress:v1",
             (const char *[]){"PTRANSFORM", transform_id, NULL});
}

void tb_report_work(tb_report *report, const char *transform_id, double done, double left)
{
    add_work(report, "beam:metric:ptransform_progress:completed:v1", transform_id, done);
    add_work(report, "beam:metric:ptransform_progress:remaining:v1", transform_id, left);
}

Beam__MonitoringInfo **tb_report_infos(const tb_report *report, size_t *count)
{
    *count = report->infos.size / sizeof(Beam__MonitoringInfo *);
    return (Beam__MonitoringInfo **)report->infos.data;
}

void tb_report_deinit(tb_report *report)
{
    tb_arena_deinit(&report->arena);
    tb_buffer_deinit(&report->infos);
    tb_buffer_deinit(&report->payload);
}
