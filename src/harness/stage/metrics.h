/* An operator's user metrics, and the monitoring infos that report on a bundle. The driving thread
 * records without a lock, while another may read. */
#ifndef TB_STAGE_METRICS_H
#define TB_STAGE_METRICS_H

#include <stdatomic.h>

#include "base/table.h"
#include "proto/metrics.pb-c.h"

typedef struct tb_metric tb_metric;

/* Starts zeroed. */
typedef struct tb_metrics {
    const char *space;   /* The metrics' namespace. */
    tb_table by_name[3]; /* One for each TB_METRIC_ kind. */
    tb_metric *_Atomic newest;
} tb_metrics;

/* For a number with one writer, which needs no locked instruction. It wraps on overflow. */
static inline void tb_tally_add(_Atomic int64_t *tally, int64_t amount)
{
    uint64_t sum = (uint64_t)atomic_load_explicit(tally, memory_order_relaxed) + (uint64_t)amount;
    atomic_store_explicit(tally, (int64_t)sum, memory_order_relaxed);
}

/* What Beam keeps of a distribution. Starts zeroed, and has one writer. */
typedef struct tb_summary {
    _Atomic int64_t count;
    _Atomic int64_t sum;
    _Atomic int64_t min;
    _Atomic int64_t max;
} tb_summary;

void tb_summary_add(tb_summary *summary, int64_t value);
void tb_summary_reset(tb_summary *summary);

/* What an operator's time is reported by. Setup counts as starting. */
typedef enum tb_phase {
    TB_PHASE_START,
    TB_PHASE_PROCESS,
    TB_PHASE_FINISH,
    TB_PHASE_COUNT
} tb_phase;

TB_MUST_CHECK tb_status tb_metrics_record(tb_metrics *metrics, uint32_t kind, const char *name,
                                          int64_t value, tb_error *err);
void tb_metrics_reset(tb_metrics *metrics);
void tb_metrics_deinit(tb_metrics *metrics);

/* Starts zeroed, and borrows the ids given. When memory runs out, `infos.failed` is set. */
typedef struct tb_report {
    tb_arena arena;
    tb_buffer infos;
    tb_buffer payload;
} tb_report;

void tb_report_metrics(tb_report *report, const char *transform_id, const tb_metrics *metrics);
void tb_report_element_count(tb_report *report, const char *collection_id, int64_t count);
void tb_report_sizes(tb_report *report, const char *collection_id, const tb_summary *sizes);
void tb_report_times(tb_report *report, const char *transform_id,
                     const int64_t times_ms[TB_PHASE_COUNT]);
void tb_report_read_index(tb_report *report, const char *transform_id, int64_t index);
void tb_report_work(tb_report *report, const char *transform_id, double done, double left);

Beam__MonitoringInfo **tb_report_infos(const tb_report *report, size_t *count);
void tb_report_deinit(tb_report *report);

#endif
