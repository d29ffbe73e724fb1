#include "base/log.h"

#include <stdlib.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/utf8.h"

enum {
    MAX_MESSAGE_BYTES = 4096,
    MAX_ESCAPE_BYTES = sizeof "\\u0000" - 1
};

const char *const tb_log_level_names[] = {"debug", "info", "warning", "error"};
static const char *const labels[] = {"DEBUG", "INFO", "WARNING", "ERROR"};

bool tb_log_enabled(tb_log_level level)
{
    const char *wanted = getenv(TB_LOG_LEVEL_VARIABLE);
    for (tb_log_level least = 0; wanted && least < TB_COUNT(tb_log_level_names); least++)
        if (strcasecmp(wanted, tb_log_level_names[least]) == 0)
            return level >= least;
    return level >= TB_LOG_INFO;
}

bool tb_log_is_json(void)
{
    const char *format = getenv(TB_LOG_FORMAT_VARIABLE);
    return format && strcasecmp(format, "json") == 0;
}

/* A message may quote a caller, who must not be able to forge a line or steer a terminal. */
static void escape(const char *message, bool is_json, char *out)
{
    for (unsigned char c; (c = (unsigned char)*message); message++) {
        if (c == '\n')
            out = stpcpy(out, "\\n");
        else if (c < ' ' || c == 0x7f)
            out += snprintf(out, MAX_ESCAPE_BYTES + 1, "\\u%04x", c);
        else if (is_json && (c == '"' || c == '\\'))
            out = stpcpy(out, (char[]){'\\', (char)c, '\0'});
        else
            *out++ = (char)c;
    }
    *out = '\0';
}

void tb_log_stderr(tb_log_level level, const char *format, ...)
{
    if (!tb_log_enabled(level))
        return;
    int64_t now_ms = tb_clock_wall_ms();
    struct tm utc;
    char stamp[32];
    strftime(stamp, sizeof stamp, "%FT%T", gmtime_r(&(time_t){now_ms / 1000}, &utc));

    /* Nothing is allocated, so a lack of memory can be logged. */
    char message[MAX_MESSAGE_BYTES], escaped[MAX_MESSAGE_BYTES * MAX_ESCAPE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    tb_utf8_repair(message);
    bool is_json = tb_log_is_json();
    escape(message, is_json, escaped);

    const char *label = labels[level > TB_LOG_ERROR ? TB_LOG_ERROR : level];
    if (is_json)
        fprintf(stderr, "{\"time\":\"%s.%03dZ\",\"level\":\"%s\",\"pid\":%d,\"message\":\"%s\"}\n",
                stamp, (int)(now_ms % 1000), label, (int)getpid(), escaped);
    else
        fprintf(stderr, "%sZ %s %s\n", stamp, label, escaped);
}
