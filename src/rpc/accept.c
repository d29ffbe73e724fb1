/* Stands in for the C library's accept4, for every listener of the process.
 *
 * gRPC 1.51 has no cap on connections, and never accepts again once accept4 has failed for lack of
 * descriptors. So anyone who could open enough connections, even with no certificate, would end the
 * service. Nor does it show a call's socket, from which a gate learns the caller's user. gRPC takes
 * no socket from us when it is to speak TLS, which leaves only this place. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/log.h"
#include "rpc/gate.h"
#include "util/clock.h"

enum {
    SHORTAGE_PAUSE_US = 10000,
    WARNING_INTERVAL_MS = 10000
};

/* Global, since accept4 is given nothing but a descriptor. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static tb_gate *gates;

void tb_gate_install(tb_gate *gate)
{
    pthread_mutex_lock(&lock);
    gate->next = gates;
    gates = gate;
    pthread_mutex_unlock(&lock);
}

void tb_gate_remove(tb_gate *gate)
{
    pthread_mutex_lock(&lock);
    tb_gate **at = &gates;
    while (*at && *at != gate)
        at = &(*at)->next;
    if (*at)
        *at = gate->next;
    pthread_mutex_unlock(&lock);
}

/* Whether a new connection may go on to `listener`. If not, `fd` has been taken. */
static bool admit(int listener, int fd)
{
    struct sockaddr_storage name = {0};
    if (getsockname(listener, (struct sockaddr *)&name, &(socklen_t){sizeof name}) != 0) {
        close(fd);
        return false;
    }
    pthread_mutex_lock(&lock);
    tb_gate *gate = gates;
    while (gate && !tb_gate_guards(gate, &name))
        gate = gate->next;
    tb_error reason;
    bool is_admitted = !gate || tb_users_check(&gate->users, fd, &reason) == TB_OK;
    if (gate)
        gate->has_checked = true;
    if (!is_admitted)
        gate->turn_away_take(gate->self, fd, &reason);
    pthread_mutex_unlock(&lock);
    return is_admitted;
}

/* The last quarter is kept for files and workers. A new descriptor is the lowest that is free. */
static bool is_in_reserve(int fd)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd >= limit.rlim_cur / 4 * 3;
}

static void turn_away(int fd)
{
    static _Atomic int64_t next_warning_ms;
    int64_t now_ms = tb_clock_steady_ms();
    if (now_ms >= next_warning_ms) {
        next_warning_ms = now_ms + WARNING_INTERVAL_MS;
        tb_log_stderr(TB_LOG_WARNING, "closing new connections: near the limit on open files");
    }
    close(fd);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("default"))) int accept4(int listener, __SOCKADDR_ARG peer,
                                                   socklen_t *restrict size, int flags)
{
    __typeof__(accept4) *next = (__typeof__(accept4) *)dlsym(RTLD_NEXT, "accept4");
    int fd;
    while ((fd = next(listener, peer, size, flags)) >= 0) {
        if (is_in_reserve(fd))
            turn_away(fd);
        else if (admit(listener, fd))
            break;
    }
    if (fd < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)) {
        usleep(SHORTAGE_PAUSE_US);
        errno = EAGAIN;
    }
    return fd;
}
