/* The frames that a worker and one of its executors exchange over a socket. Both ends are the same
 * program, so the layout needs no version. One thread uses a link at a time. */
#ifndef TB_WORKER_LINK_H
#define TB_WORKER_LINK_H

#include "rpc/scatter.h"

/* Each kind lists its name, its detail, its number and its body, where it has them. */
typedef enum tb_frame_kind {
    /* Worker to executor, on the bundle link. */
    TB_FRAME_START,      /* Instruction id, descriptor id, tb_start_flags. */
    TB_FRAME_DESCRIPTOR, /* Detail: the secrets that it names; body: ProcessBundleDescriptor. */
    TB_FRAME_INPUT,      /* Transform id, timer family, whether it is the last, elements. */
    TB_FRAME_PAGE,       /* Continuation token; body: state. */
    /* Executor to worker, on the bundle link. A WANT is answered; the others are not. */
    TB_FRAME_WANT_DESCRIPTOR,
    TB_FRAME_WANT_INPUT,
    TB_FRAME_WANT_PAGE, /* StateKey, continuation token. */
    TB_FRAME_APPEND,    /* StateKey; body: state. */
    TB_FRAME_CLEAR,     /* StateKey. */
    TB_FRAME_OUTPUT,    /* Transform id, timer family; body: elements, none for the last. */
    TB_FRAME_LOG,       /* Transform id, message, level. */
    /* Worker to executor, on the query link. Each names the bundle's instruction id. */
    TB_FRAME_PROGRESS,
    TB_FRAME_SPLIT, /* Body: ProcessBundleSplitRequest. */
    TB_FRAME_FINALIZE,
    /* How a bundle or a query ends. */
    TB_FRAME_DONE,   /* Number: whether it awaits finalization; body: the response. */
    TB_FRAME_FAILED, /* The message. */
} tb_frame_kind;

/* The quirks that a stage must know. */
enum tb_start_flags {
    TB_START_REPEATS_SIDE_INPUTS = 1,
    TB_START_SHARES_ONE_WATERMARK = 2,
};

typedef struct tb_frame {
    tb_frame_kind kind;
    tb_bytes name; /* Terminated, when read. So is `detail`. */
    tb_bytes detail;
    uint32_t number;
    tb_scatter body; /* When read, only its size is known until tb_link_read_body. */
} tb_frame;

typedef struct tb_link {
    int fd;
    bool is_broken; /* A read or write failed, so the two ends are out of step. */
    tb_buffer head;
} tb_link;

TB_MUST_CHECK tb_status tb_link_write(tb_link *link, const tb_frame *frame, tb_error *err);

/* The frame is valid until the next read, before which its body must be read. */
TB_MUST_CHECK tb_status tb_link_read(tb_link *link, tb_frame *frame, tb_error *err);
/* Appends the body to `out`, straight from the socket. After TB_NOMEM the link still works. */
TB_MUST_CHECK tb_status tb_link_read_body(tb_link *link, const tb_frame *frame, tb_buffer *out,
                                          tb_error *err);

/* Closes the socket, unless it is -1. */
void tb_link_deinit(tb_link *link);

#endif
