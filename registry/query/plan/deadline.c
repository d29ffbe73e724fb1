/* Runs the planner on a thread of its own, which is inside its gate except while DuckDB works. */
#include <sched.h>

#include "query/engine/gate.h"
#include "query/plan/planner.h"
#include "util/clock.h"

enum {
    PLANNING_SECONDS = 30,
    /* For the deepest expression that DuckDB accepts. Only the pages that are touched take memory.
     */
    STACK_BYTES = 64 << 20
};

typedef struct job {
    tb_planner planner;
    void (*plan)(tb_planner *);
    tb_gate gate;
    tb_error error;
    bool is_done;
} job;

static tb_status attempt(job *work)
{
    tb_planner *p = &work->planner;
    if (setjmp(p->escape))
        return p->status;
    p->kept = json_array();
    p->aggregate_names = tb_planner_keep(p, json_object());
    tb_planner_check(p, tb_database_open(p->options, NULL, &p->database, p->err));
    tb_planner_check(p, tb_database_connect(p->database, &p->connection, p->err));
    work->plan(p);
    return TB_OK;
}

static void *work_on(void *argument)
{
    job *work = argument;
    tb_planner *p = &work->planner;
    tb_gate_use(&work->gate);
    if (tb_gate_enter())
        p->status = attempt(work);
    work->is_done = true;
    tb_duck.destroy_result(&p->result);
    tb_duck.disconnect(&p->connection);
    tb_duck.close(&p->database);
    json_decref(p->kept);
    tb_arena_deinit(&p->arena);
    bool is_left_behind = work->gate.is_closed;
    tb_gate_leave();
    if (is_left_behind)
        free(work);
    return NULL;
}

/* False if the thread is left behind, and then it frees the job. */
static bool wait_for(job *work, pthread_t thread)
{
    int64_t start_ms = tb_clock_steady_ms();
    for (;;) {
        struct timespec soon = {tb_clock_wall_ms() / 1000 + 2};
        if (pthread_timedjoin_np(thread, NULL, &soon) == 0)
            return true;
        pthread_mutex_lock(&work->gate.lock);
        int64_t spent_ms = tb_clock_steady_ms() - start_ms - work->planner.reading_ms;
        bool is_late = work->gate.is_closed = !work->is_done && spent_ms >= PLANNING_SECONDS * 1000;
        if (is_late) {
            tb_duck.interrupt(work->planner.connection);
            pthread_setschedparam(thread, SCHED_IDLE, &(struct sched_param){0});
            pthread_detach(thread);
        }
        pthread_mutex_unlock(&work->gate.lock);
        if (is_late)
            return false;
    }
}

tb_status tb_planner_run(tb_graph *graph, void (*plan)(tb_planner *), tb_error *err)
{
    TB_TRY(tb_duckdb_load(err));
    job *work = malloc(sizeof *work);
    if (!work)
        return tb_error_nomem(err);
    *work = (job){{graph, graph->options, .err = &work->error},
                  plan,
                  {PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP}};
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int failure = pthread_create(&thread, &attributes, work_on, work);
    pthread_attr_destroy(&attributes);
    if (!failure && !wait_for(work, thread))
        return tb_error_set(err, TB_UNSUPPORTED, // NOLINT(clang-analyzer-unix.Malloc)
                            "planning took over %d seconds. Split the query in two",
                            PLANNING_SECONDS);
    tb_status status = work->planner.status;
    if (failure)
        status = tb_error_set(err, TB_NOMEM, "starting a thread: %s", strerror(failure));
    else if (status != TB_OK)
        *err = work->error;
    free(work);
    return status;
}
