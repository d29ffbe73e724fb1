#include "expansion/trigger.h"

#include "data/wire.h"

/* The field numbers of Trigger's oneof. */
enum {
    AFTER_ALL = 1,
    AFTER_ANY = 2,
    AFTER_EACH = 3,
    AFTER_END_OF_WINDOW = 4,
    AFTER_PROCESSING_TIME = 5,
    AFTER_SYNCHRONIZED_PROCESSING_TIME = 6,
    DEFAULT = 7,
    ELEMENT_COUNT = 8,
    NEVER = 9,
    OR_FINALLY = 10,
    REPEAT = 11,
    ALWAYS = 12,
};

enum {
    LENGTH_DELIMITED = 2,
    MAX_DEPTH = 32
};

tb_bytes tb_trigger_default(void)
{
    static const uint8_t message[] = {DEFAULT << 3 | LENGTH_DELIMITED, 0};
    return tb_bytes_of(message, sizeof message);
}

tb_bytes tb_trigger_always(void)
{
    static const uint8_t message[] = {ALWAYS << 3 | LENGTH_DELIMITED, 0};
    return tb_bytes_of(message, sizeof message);
}

static bool read_field(tb_bytes *in, uint64_t *number, tb_bytes *body)
{
    uint64_t tag;
    if (!tb_varint_take(in, &tag) || (tag & 7) != LENGTH_DELIMITED)
        return false;
    *number = tag >> 3;
    return tb_wire_read_sized(in, body);
}

static void write_field(tb_buffer *out, uint64_t number, tb_bytes body)
{
    tb_varint_put(out, number << 3 | LENGTH_DELIMITED);
    tb_wire_write_sized(out, body);
}

/* Makes all of `buffer` the body of one field. */
static void enclose(tb_buffer *buffer, uint64_t number)
{
    tb_buffer outer = {.failed = buffer->failed};
    write_field(&outer, number, tb_buffer_bytes(buffer));
    tb_buffer_deinit(buffer);
    *buffer = outer;
}

bool tb_trigger_fires_once(tb_bytes trigger)
{
    uint64_t kind, number;
    tb_bytes body, firings;
    if (!read_field(&trigger, &kind, &body))
        return false;
    if (kind != AFTER_END_OF_WINDOW)
        return kind == DEFAULT || kind == NEVER;

    /* Its fields are the early and the late firings. Java spells "none" as Never. */
    while (body.size)
        if (!read_field(&body, &number, &firings) || !read_field(&firings, &kind, &firings) ||
            kind != NEVER)
            return false;
    return true;
}

static bool continue_trigger(tb_bytes trigger, unsigned depth, tb_buffer *out);

/* For a body whose every field is a Trigger. */
static bool continue_parts(tb_bytes body, unsigned depth, tb_buffer *out)
{
    bool valid = true;
    while (valid && body.size) {
        uint64_t number = 0;
        tb_bytes part;
        tb_buffer continued = {0};
        valid = read_field(&body, &number, &part) && continue_trigger(part, depth + 1, &continued);
        write_field(out, number, tb_buffer_bytes(&continued));
        out->failed |= continued.failed;
        tb_buffer_deinit(&continued);
    }
    return valid;
}

/* `out` starts empty. */
static bool continue_trigger(tb_bytes trigger, unsigned depth, tb_buffer *out)
{
    static const uint8_t count_of_one[] = {1 << 3, 1};
    uint64_t kind;
    tb_bytes body;
    if (depth > MAX_DEPTH || !read_field(&trigger, &kind, &body))
        return false;

    switch (kind) {
    case AFTER_PROCESSING_TIME:
        enclose(out, AFTER_SYNCHRONIZED_PROCESSING_TIME);
        return true;
    case ELEMENT_COUNT:
        write_field(out, kind, tb_bytes_of(count_of_one, sizeof count_of_one));
        return true;
    case AFTER_SYNCHRONIZED_PROCESSING_TIME:
    case DEFAULT:
    case NEVER:
    case ALWAYS:
        enclose(out, kind);
        return true;
    case AFTER_ALL:
    case AFTER_ANY:
    case AFTER_EACH:
    case AFTER_END_OF_WINDOW:
    case OR_FINALLY:
    case REPEAT:
        break;
    default:
        return false;
    }

    bool valid = continue_parts(body, depth, out);
    enclose(out, kind == AFTER_EACH ? AFTER_ANY : kind);
    /* Upstream, these two fire several times, in an order that cannot be seen from here. */
    if (kind == AFTER_EACH || kind == OR_FINALLY) {
        enclose(out, 1);
        enclose(out, REPEAT);
    }
    return valid;
}

tb_status tb_trigger_continuation(tb_bytes trigger, tb_buffer *out, tb_error *err)
{
    tb_buffer continued = {0};
    bool valid = continue_trigger(trigger, 0, &continued);
    tb_buffer_append(out, continued.data, continued.size);
    out->failed |= continued.failed;
    tb_buffer_deinit(&continued);
    if (!valid)
        return tb_error_set(err, TB_UNSUPPORTED,
                            "the input's trigger is malformed, of an unknown kind, or nested more "
                            "than %d deep",
                            MAX_DEPTH);
    return tb_buffer_check(out, err);
}
