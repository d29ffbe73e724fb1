/* What a commit holds, so that a writer which meets the same window again can tell a replay from
 * new rows. Contents are a JSON object, which the writer stores with the commit:
 *
 *   version  1
 *   rows     how many
 *   digest   a hash of the rows, in any order
 *   spans    {"SOURCE/PARTITION": [the numbers of a tb_span]}, if there are positions
 *   earlier  the same, for all the commits that were made under this id before
 *   run      of a batch: the id of the run that committed it */
#ifndef TB_STREAMS_CONTENTS_H
#define TB_STREAMS_CONTENTS_H

#include "streams/notes.h"

/* For the `dofns` of a transform that calls tb_contents_describe. */
extern const tb_dofn tb_digest_dofn, tb_keep_spans_dofn, tb_sum_spans_dofn;
#define TB_CONTENTS_DOFNS &tb_digest_dofn, &tb_keep_spans_dofn, &tb_sum_spans_dofn

/* For expansion. `positions` and `commit_id` may be NULL. */
TB_MUST_CHECK tb_status tb_contents_check(const tb_collection *rows, const tb_collection *positions,
                                          const char *commit_id, tb_error *err);

/* Gives `notes` together with notes {"contents"} that describe each window of `rows`. The first two
 * have the same windows. `positions` may be NULL. */
const tb_collection *tb_contents_describe(tb_graph *graph, const tb_collection *notes,
                                          const tb_collection *rows,
                                          const tb_collection *positions);

/* Sums those among an array of notes. `run` is NULL for a stream. The caller releases `*out`. */
TB_MUST_CHECK tb_status tb_contents_sum(const json_t *notes, const char *run, json_t **out,
                                        tb_error *err);

/* The bounds of some records' offsets and timestamps. */
typedef struct tb_span {
    int64_t first, next, earliest_ms, latest_ms;
} tb_span;

tb_span tb_span_union(tb_span a, tb_span b);

/* Widens the span of one partition. */
TB_MUST_CHECK tb_status tb_spans_add(json_t *spans, const char *partition, tb_span span,
                                     tb_error *err);

typedef enum tb_overlap {
    TB_OVERLAP_NONE,     /* All of it is new: commit it beside the stored commit. */
    TB_OVERLAP_REPLAY,   /* None of it is new: commit nothing. */
    TB_OVERLAP_SUPERSET, /* It is the stored commit and more: commit it in that one's place. */
} tb_overlap;

/* Compares `contents` with those `stored` by the last commit under the same id, and adds to it what
 * the next comparison will need. Fails, saying why, if no commit would count each record once. A
 * writer that cannot replace a commit must also fail on a superset, with tb_contents_refuse. */
TB_MUST_CHECK tb_status tb_contents_compare(json_t *contents, const json_t *stored,
                                            const char *commit_id, tb_overlap *out, tb_error *err);

/* What the errors of the last and the next function call "it": a window, or with NULL a batch. In
 * `arena`, or NULL when memory runs out. */
const char *tb_contents_subject(const tb_window *window, tb_arena *arena);

/* Explains that the stored commit has some of the rows of `contents`, but not all. */
tb_status tb_contents_refuse(const json_t *contents, const json_t *stored, tb_error *err);

/* The Python package makes up a `commit_id` that begins with one of these.
 *
 * One is from the consumer group, and is needed only until the group's offsets have been committed,
 * so a writer may forget it after some weeks. The other is from the topics and the step's name
 * alone, which two jobs could share, so a replay under it must give the very same rows. */
#define TB_GROUP_COMMIT_ID "tiebeam:group:"
#define TB_JOB_COMMIT_ID "tiebeam:job:"

/* The id as it is stored, with no such prefix. */
const char *tb_commit_id_name(const char *commit_id);
bool tb_commit_id_may_expire(const char *commit_id);

#endif
