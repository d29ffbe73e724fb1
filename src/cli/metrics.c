#include "metrics.h"

#include <time.h>
#include <unistd.h>

#include "base/read_file.h"

enum {
    MAX_STATM_BYTES = 256
};

static void write_count(const char *name, const tb_rpc_stats *stats, tb_buffer *out)
{
    size_t count = 0;
    for (size_t i = 0; i < TB_RPC_OUTCOME_COUNT; i++)
        count += stats->outcomes[i];
    tb_buffer_printf(out, "%s{method=\"%s\"} %zu\n", name, stats->method, count);
}

static void write_errors(const char *name, const tb_rpc_stats *stats, tb_buffer *out)
{
    for (size_t i = TB_RPC_SUCCEEDED + 1; i < TB_RPC_OUTCOME_COUNT; i++)
        tb_buffer_printf(out, "%s{method=\"%s\",reason=\"%s\"} %zu\n", name, stats->method,
                         tb_rpc_outcome_names[i], (size_t)stats->outcomes[i]);
}

static void write_in_flight(const char *name, const tb_rpc_stats *stats, tb_buffer *out)
{
    tb_buffer_printf(out, "%s{method=\"%s\"} %zu\n", name, stats->method, (size_t)stats->in_flight);
}

static void write_latency(const char *name, const tb_rpc_stats *stats, tb_buffer *out)
{
    size_t count = 0;
    for (size_t i = 0; i < TB_COUNT(stats->latencies); i++) {
        count += stats->latencies[i];
        tb_buffer_printf(out, "%s_bucket{method=\"%s\",", name, stats->method);
        if (i < TB_RPC_LATENCY_BOUND_COUNT)
            tb_buffer_printf(out, "le=\"%g\"", (double)tb_rpc_latency_bounds_us[i] / 1e6);
        else
            tb_buffer_printf(out, "le=\"+Inf\"");
        tb_buffer_printf(out, "} %zu\n", count);
    }
    tb_buffer_printf(out, "%s_sum{method=\"%s\"} %.6f\n", name, stats->method,
                     (double)stats->total_us / 1e6);
    tb_buffer_printf(out, "%s_count{method=\"%s\"} %zu\n", name, stats->method, count);
}

static const struct {
    const char *name;
    const char *type;
    const char *help;
    void (*write)(const char *name, const tb_rpc_stats *stats, tb_buffer *out);
} by_method[] = {
    {"tiebeam_requests_total", "counter", "Calls answered or refused.", write_count},
    {"tiebeam_request_errors_total", "counter", "Calls that did not succeed.", write_errors},
    {"tiebeam_requests_in_flight", "gauge", "Calls being answered.", write_in_flight},
    {"tiebeam_request_duration_seconds", "histogram", "Time taken by calls that were let in.",
     write_latency},
};

static void write_heading(const char *name, const char *type, const char *help, tb_buffer *out)
{
    tb_buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_number(const char *name, const char *type, const char *help, double value,
                         tb_buffer *out)
{
    write_heading(name, type, help, out);
    tb_buffer_printf(out, "%s %.15g\n", name, value);
}

static void write_resident_memory(tb_buffer *out)
{
    tb_error ignored;
    tb_buffer sizes = {0};
    if (tb_read_file("/proc/self/statm", MAX_STATM_BYTES, &sizes, &ignored) == TB_OK) {
        tb_buffer_printf(&sizes, " "); /* Terminates it. */
        const char *second = strchr(tb_buffer_text(&sizes), ' ');
        if (second)
            write_number("process_resident_memory_bytes", "gauge", "Without the executors.",
                         strtod(second, NULL) * (double)sysconf(_SC_PAGESIZE), out);
    }
    tb_buffer_deinit(&sizes);
}

static void write_process(const tb_metrics_source *source, tb_buffer *out)
{
    write_heading("tiebeam_build_info", "gauge", "The program's version.", out);
    tb_buffer_printf(out, "tiebeam_build_info{version=\"" TIEBEAM_VERSION "\"} 1\n");
    write_number("process_start_time_seconds", "gauge", "Since 1970.",
                 (double)source->started_ms / 1e3, out);
    write_number("process_cpu_seconds_total", "counter", "Without the executors.",
                 (double)clock() / CLOCKS_PER_SEC, out);
    write_resident_memory(out);
}

void tb_metrics_write(const tb_metrics_source *source, tb_buffer *out)
{
    const tb_rpc_server *servers[] = {source->expansion,
                                      source->pool ? tb_pool_server(source->pool) : NULL};
    for (size_t m = 0; m < TB_COUNT(by_method); m++) {
        write_heading(by_method[m].name, by_method[m].type, by_method[m].help, out);
        const tb_rpc_stats *stats;
        for (size_t s = 0; s < TB_COUNT(servers) && servers[s]; s++)
            for (size_t i = 0; (stats = tb_rpc_server_stats(servers[s], i)); i++)
                by_method[m].write(by_method[m].name, stats, out);
    }
    write_number("tiebeam_workers", "gauge", "Live workers of the pool.",
                 source->pool ? (double)tb_pool_worker_count(source->pool) : 0, out);
    write_number("tiebeam_draining", "gauge", "1 once the service has been told to stop.",
                 tb_rpc_server_is_draining(source->expansion), out);
    write_process(source, out);
}
