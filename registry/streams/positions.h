/* Positions: rows in which a reader says what it has read. Writers use them to tell a replay from
 * new data, and commit_kafka_offsets to tell how far a group may move. docs/streams.md has the
 * whole scheme.
 *
 * A span has a `first`. It stands for consecutive records that share a timestamp, and has that
 * timestamp, so it falls into the same windows as their rows. Any other row is a cursor: how far a
 * partition has been read, or for a table, its latest version as `next`. */
#ifndef TB_STREAMS_POSITIONS_H
#define TB_STREAMS_POSITIONS_H

#include <tiebeam/plugin.h>

enum {
    TB_POSITION_SOURCE, /* A span's TOPIC@CLUSTER, a cursor's topic, or a table's identity. */
    TB_POSITION_PARTITION,
    TB_POSITION_FIRST,
    TB_POSITION_NEXT,
    TB_POSITION_LATEST_MS,    /* No record before `next`, in the span or this run, is later. */
    TB_POSITION_WATERMARK_MS, /* The reader's, while it gave those records. */
    /* An earlier run has dealt with each record that is before both this offset and this time. */
    TB_POSITION_DONE_OFFSET,
    TB_POSITION_DONE_MS,
    TB_POSITION_FIELDS
};

enum {
    TB_POSITION_SOURCE_BYTES = 320
};

/* The option's row, for an options struct with a `const char *positions_output`. */
#define TB_POSITIONS_OPTION(options_struct)                                                  \
    {                                                                                        \
        .name = "positions_output", .type = TB_OPT_STRING,                                   \
        .offset = offsetof(options_struct, positions_output),                                \
        .doc = "Names a further output that says what was read, for a writer's `positions` " \
               "input. The Python package connects the two by itself."                       \
    }

/* The inputs of a writer that takes positions. */
extern const char *const tb_rows_and_positions[];

tb_type tb_positions_type(void);

/* Accepts NULL. */
TB_MUST_CHECK tb_status tb_positions_check(const tb_collection *positions, tb_error *err);

/* Sets every field of a cursor, but for its source, partition and `next`, to "nothing yet". */
void tb_position_init(tb_value fields[TB_POSITION_FIELDS], const char *source, int64_t partition,
                      int64_t next);

#endif
