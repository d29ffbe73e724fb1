#include "worker/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "plugin/access.h"
#include "util/clock.h"
#include "worker/crash_report.h"
#include "worker/executor.h"

enum {
    /* Lets an executor compute its next output while the last is being sent. */
    LINK_BUFFER_BYTES = 4 << 20,
    /* Longer than an executor gives itself, so it passes only for one that is stopped. */
    EXIT_WAIT_MS = 7000,
    EXIT_POLL_US = 2000,
    FLAG_BYTES = 64
};

static bool open_pair(int type, int *ours, int *theirs)
{
    int fds[2];
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, fds) != 0)
        return false;
    for (size_t i = 0; i < 2; i++)
        setsockopt(fds[i], SOL_SOCKET, SO_SNDBUF, &(int){LINK_BUFFER_BYTES}, sizeof(int));
    *ours = fds[0];
    *theirs = fds[1];
    return true;
}

static size_t count_allowed(const char *(*allowed)(size_t))
{
    size_t count = 0;
    while (allowed(count))
        count++;
    return count;
}

static char **add_allowed(char **word, char *flag, const char *(*allowed)(size_t))
{
    for (size_t i = 0; allowed(i); i++) {
        *word++ = flag;
        *word++ = (char *)allowed(i);
    }
    return word;
}

/* NULL when memory runs out. */
static char **command_line(const tb_plugin_set *plugins, const tb_executor_sockets *sockets,
                           tb_arena *arena)
{
    size_t pairs =
        plugins->count + count_allowed(tb_access_folder) + count_allowed(tb_access_variable);
    char **words = tb_arena_array(arena, 2 * pairs + 4, sizeof *words);
    char *flag = tb_arena_alloc(arena, FLAG_BYTES);
    if (!words || !flag)
        return NULL;
    snprintf(flag, FLAG_BYTES, "--" TB_EXECUTOR_FLAG "=%d,%d,%d,%d", sockets->bundles,
             sockets->queries, sockets->crash_report, sockets->stash);
    char **word = words;
    *word++ = program_invocation_name;
    *word++ = "worker";
    *word++ = flag;
    word = add_allowed(word, "--" TB_ALLOW_PATH_FLAG, tb_access_folder);
    word = add_allowed(word, "--" TB_ALLOW_ENV_FLAG, tb_access_variable);
    for (size_t i = 0; i < plugins->count; i++) {
        const tb_plugin_file *file = &plugins->files[i];
        *word++ = file->is_wanted ? "--" TB_EXECUTOR_SHIPPED_FLAG : "--" TB_EXECUTOR_LOCAL_FLAG;
        *word++ = (char *)file->path;
    }
    return words;
}

/* Duplicating a descriptor onto itself lets it through exec, in this child alone. */
static int pass_on(posix_spawn_file_actions_t *actions, int fd)
{
    return fd < 0 ? 0 : posix_spawn_file_actions_adddup2(actions, fd, fd);
}

/* Returns an errno value. gRPC does not survive a plain fork, so the child is a fresh program. */
static int start_process(const tb_plugin_set *plugins, const tb_executor_sockets *sockets,
                         pid_t *pid)
{
    tb_arena arena = {0};
    char **words = command_line(plugins, sockets, &arena);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    bool failed = !words || pass_on(&actions, sockets->bundles) ||
                  pass_on(&actions, sockets->queries) || pass_on(&actions, sockets->crash_report) ||
                  pass_on(&actions, sockets->stash) ||
                  posix_spawn_file_actions_addopen(&actions, 0, "/dev/null", O_RDONLY, 0) ||
                  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    for (size_t i = 0; i < plugins->count; i++)
        failed |= pass_on(&actions, plugins->files[i].fd) != 0;

    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    /* In a group of its own, so that Ctrl-C begins a drain and does not kill the bundles. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

    int failure =
        failed ? ENOMEM : posix_spawn(pid, "/proc/self/exe", &actions, &attributes, words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    tb_arena_deinit(&arena);
    return failure;
}

static void close_if_open(int fd)
{
    if (fd >= 0)
        close(fd);
}

tb_status tb_child_spawn(const tb_plugin_set *plugins, const tb_stash_file *stash, tb_child **out,
                         tb_error *err)
{
    *out = NULL;
    tb_child *child = malloc(sizeof *child);
    if (!child)
        return tb_error_nomem(err);
    *child = (tb_child){.references = 1,
                        .bundles.fd = -1,
                        .queries.fd = -1,
                        .crash_report_fd = -1,
                        .querying = PTHREAD_MUTEX_INITIALIZER,
                        .reaping = PTHREAD_MUTEX_INITIALIZER};
    tb_executor_sockets theirs = {-1, -1, -1, stash ? stash->fd : -1};
    bool opened = open_pair(SOCK_STREAM, &child->bundles.fd, &theirs.bundles) &&
                  open_pair(SOCK_STREAM, &child->queries.fd, &theirs.queries) &&
                  open_pair(SOCK_SEQPACKET, &child->crash_report_fd, &theirs.crash_report);
    int failure = opened ? start_process(plugins, &theirs, &child->pid) : errno;
    close_if_open(theirs.bundles);
    close_if_open(theirs.queries);
    close_if_open(theirs.crash_report);
    if (failure) {
        child->is_reaped = true;
        tb_child_release(child);
        return tb_error_set(err, TB_IO, "starting a worker process: %s", strerror(failure));
    }
    tb_log_stderr(TB_LOG_DEBUG, "started worker process %d", (int)child->pid);
    *out = child;
    return TB_OK;
}

void tb_child_hang_up(tb_child *child)
{
    shutdown(child->bundles.fd, SHUT_RDWR);
    shutdown(child->queries.fd, SHUT_RDWR);
    shutdown(child->crash_report_fd, SHUT_WR);
}

void tb_child_interrupt(tb_child *child)
{
    tb_child_hang_up(child);
    tb_state_channel_cancel(&child->state);
}

bool tb_child_divide(tb_child *child, tb_division how)
{
    tb_division found = TB_UNDIVIDED;
    return atomic_compare_exchange_strong(&child->division, &found, how) || found == how;
}

bool tb_child_is_gone(const tb_child *child)
{
    return poll(&(struct pollfd){.fd = child->bundles.fd, .events = POLLRDHUP}, 1, 0) > 0;
}

static int await_exit(pid_t pid)
{
    int status = 0;
    int64_t deadline_ms = tb_clock_steady_ms() + EXIT_WAIT_MS;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (tb_clock_steady_ms() > deadline_ms)
            kill(pid, SIGKILL);
        usleep(EXIT_POLL_US);
    }
    return status;
}

static void reap(tb_child *child)
{
    pthread_mutex_lock(&child->reaping);
    if (!child->is_reaped) {
        tb_child_hang_up(child);
        int status = await_exit(child->pid);
        tb_crash_report report = {0};
        recv(child->crash_report_fd, &report, sizeof report, MSG_DONTWAIT);
        tb_crash_report_describe(&report, status, &child->death);
        child->named_step = report.step[0];
        child->is_reaped = true;
        if (status != 0)
            tb_log_stderr(TB_LOG_WARNING, "process %d: %s", (int)child->pid, child->death.message);
    }
    pthread_mutex_unlock(&child->reaping);
}

bool tb_child_explain_death(tb_child *child, tb_error *err)
{
    reap(child);
    *err = child->death;
    return child->named_step;
}

tb_child *tb_child_retain(tb_child *child)
{
    atomic_fetch_add(&child->references, 1);
    return child;
}

void tb_child_release(tb_child *child)
{
    if (!child || atomic_fetch_sub(&child->references, 1) > 1)
        return;
    reap(child);
    tb_state_channel_deinit(&child->state);
    tb_link_deinit(&child->bundles);
    tb_link_deinit(&child->queries);
    close_if_open(child->crash_report_fd);
    free(child);
}

static tb_status exchange(tb_link *link, const tb_frame *query, tb_buffer *answer, tb_error *err)
{
    tb_frame reply;
    TB_TRY(tb_link_write(link, query, err));
    TB_TRY(tb_link_read(link, &reply, err));
    if (reply.kind == TB_FRAME_FAILED)
        return tb_error_set(err, TB_INVALID, "%s", reply.name.data);
    return tb_link_read_body(link, &reply, answer, err);
}

tb_status tb_child_query(tb_child *child, const tb_frame *query, tb_buffer *answer, tb_error *err)
{
    pthread_mutex_lock(&child->querying);
    tb_status status = exchange(&child->queries, query, answer, err);
    bool is_broken = child->queries.is_broken;
    pthread_mutex_unlock(&child->querying);
    if (is_broken)
        tb_child_explain_death(child, err);
    return status;
}
