/* A worker's handle on one executor process. It is shared by counting references, and is safe from
 * any thread, except that `bundles` and `state` belong to the thread that runs its bundle. */
#ifndef TB_WORKER_CHILD_H
#define TB_WORKER_CHILD_H

#include <pthread.h>
#include <stdatomic.h>

#include "stage/stash.h"
#include "worker/link.h"
#include "worker/plugin_set.h"
#include "worker/state_channel.h"

/* How the bundle that an executor runs has been divided. */
typedef enum tb_division {
    TB_UNDIVIDED,
    TB_DIVIDED_BY_SPLITS,
    TB_DIVIDED_BY_LANES
} tb_division;

typedef struct tb_child {
    tb_link bundles;
    tb_state_channel state;

    atomic_bool runs_bounded_read;
    _Atomic tb_division division;

    atomic_size_t references;
    pid_t pid;
    int crash_report_fd;
    pthread_mutex_t querying;
    tb_link queries;
    pthread_mutex_t reaping;
    bool is_reaped;
    bool named_step;
    tb_error death;
} tb_child;

TB_MUST_CHECK tb_status tb_child_spawn(const tb_plugin_set *plugins, const tb_stash_file *stash,
                                       tb_child **out, tb_error *err);

tb_child *tb_child_retain(tb_child *child);
/* The last release hangs up, and waits for the process to end. Accepts NULL. */
void tb_child_release(tb_child *child);

/* Tells the process to tear down and exit, and fails whatever waits on its links. */
void tb_child_hang_up(tb_child *child);
/* The same for one that runs a bundle, whose thread may be waiting for state instead. */
void tb_child_interrupt(tb_child *child);

/* Claims one way of dividing the running bundle. False when the other has been claimed. */
bool tb_child_divide(tb_child *child, tb_division how);

/* Whether the process has ended, or been told to. */
bool tb_child_is_gone(const tb_child *child);

/* After a link has broken: waits for the process, and says how it died. Returns whether the
 * message names the step that it was running. */
bool tb_child_explain_death(tb_child *child, tb_error *err);

/* Appends the answer to a frame sent on the query link. */
TB_MUST_CHECK tb_status tb_child_query(tb_child *child, const tb_frame *query, tb_buffer *answer,
                                       tb_error *err);

#endif
