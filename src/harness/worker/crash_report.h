/* What a dying executor tells its worker: one datagram, sent from a signal or exit handler. */
#ifndef TB_WORKER_CRASH_REPORT_H
#define TB_WORKER_CRASH_REPORT_H

#include <tiebeam/error.h>

typedef struct tb_crash_report {
    int signal_number; /* 0 when something called exit. */
    char step[508];    /* The label of the step that was running, or empty. */
} tb_crash_report;

/* Makes this process send a report to `fd`. The calling thread can do so even after it has
 * overflowed its stack. */
void tb_crash_report_prepare(int fd);

/* Describes a death, from waitpid's status and from the report, which may be zeroed. */
void tb_crash_report_describe(const tb_crash_report *report, int wait_status, tb_error *err);

#endif
