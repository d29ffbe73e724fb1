#include "worker/crash_report.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "stage/stage.h"

static const int fatal_signals[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL, SIGABRT, SIGTRAP,
                                    SIGSYS,  SIGTERM, SIGXCPU, SIGHUP, SIGINT};

/* Globals, since a signal handler is given nothing else. */
static int report_fd = -1;
static struct sigaction earlier_actions[NSIG];
static char handler_stack[256 << 10];

static void speak(int signal_number)
{
    tb_crash_report report = {.signal_number = signal_number};
    const char *step = tb_stage_current_step();
    for (size_t i = 0; step && step[i] && i + 1 < sizeof report.step; i++)
        report.step[i] = step[i];
    send(report_fd, &report, sizeof report, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void on_exit_call(void)
{
    speak(0);
}

/* Hands over to the earlier action, so that a core dump or a sanitizer's report still follows. A
 * fault recurs by itself on return, and then keeps its address. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    speak(number);
    sigaction(number, &earlier_actions[number], NULL);
    if (info->si_code <= 0 || (number != SIGSEGV && number != SIGBUS))
        raise(number);
}

void tb_crash_report_prepare(int fd)
{
    report_fd = fd;
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && (stack.ss_flags & SS_DISABLE))
        sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < TB_COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, &earlier_actions[fatal_signals[i]]);
    atexit(on_exit_call);
}

void tb_crash_report_describe(const tb_crash_report *report, int wait_status, tb_error *err)
{
    int number = report->signal_number      ? report->signal_number
                 : WIFSIGNALED(wait_status) ? WTERMSIG(wait_status)
                                            : 0;
    const char *name = sigabbrev_np(number);
    if (!number)
        tb_error_format(err, "the worker process exited with status %d", WEXITSTATUS(wait_status));
    else if (!name)
        tb_error_format(err, "the worker process was killed by signal %d", number);
    else
        tb_error_format(err, "the worker process was killed by SIG%s (signal %d: %s)", name, number,
                        number == SIGKILL ? "sent by a user, or by the kernel for lack of memory"
                                          : sigdescr_np(number));
    if (report->step[0])
        tb_error_prefix(err, "%.*s", (int)sizeof report->step, report->step);
}
