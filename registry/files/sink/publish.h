/* Moving a write's temporary files to their names, once.
 *
 * A commit may run again after dying at any point. Its id is the least of its receipts' names,
 * which are random and fixed by then. Before it moves anything it leaves a note of intent under
 * that id, so that a later try knows the files that it finds for its own; the note ends as the
 * _SUCCESS marker. Another sink in the folder may replace that, and then a later try knows its
 * files by their checksums. Readers refuse the files of a prefix for as long as it has a note.
 *
 * A stream's note also says what rows its window holds. A restarted job has other files and another
 * id, and knows by that whether it is writing the same window again. */
#ifndef TB_FILES_SINK_PUBLISH_H
#define TB_FILES_SINK_PUBLISH_H

#include "files/sink/lease.h"
#include "files/sink/steps.h"

/* The state of the Begin and Commit steps. It belongs to one thread. */
typedef struct tb_commit {
    tb_target target;
    tb_arena arena;

    /* What is to be published. */
    const char *id;
    const char *label;
    const char *contents;   /* The last member of the note's JSON, with its comma; or empty. */
    tb_buffer receipt_list; /* Holds `receipts`. */
    tb_receipt *receipts;
    size_t count;
    bool has_rows;
    tb_file_list temporaries; /* This and the next are in the order of the receipts. */
    tb_file_list published;

    /* Set by the functions below. */
    tb_lease lease;
    tb_file_list existing;
    const char *intent_path;
    const char *marker_path;
    const char *marker_text;
    bool is_resumed;
    bool may_replace;
    bool is_replay; /* An earlier run published the same rows, so this one publishes nothing. */
} tb_commit;

/* Fails with TB_EXISTS if there is earlier output that may not be replaced. */
TB_MUST_CHECK tb_status tb_commit_check_target(tb_commit *self, tb_error *err);

/* Does whatever earlier tries left undone, and then removes the temporary files. */
TB_MUST_CHECK tb_status tb_commit_publish(tb_commit *self, tb_error *err);

#endif
