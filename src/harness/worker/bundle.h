/* One bundle, as the worker sees it. An executor runs it, served by this thread: the two are its
 * first lane. Where the runner would leave cores idle, more lanes share a large bundle's elements.
 * To the steps each lane is a bundle of its own, but the runner gets one output and one answer. */
#ifndef TB_WORKER_BUNDLE_H
#define TB_WORKER_BUNDLE_H

#include "worker/held_output.h"
#include "worker/session.h"

/* Appends the serialised ProcessBundleResponse to an empty buffer. What it leaves in `held` must
 * be sent after that. */
TB_MUST_CHECK tb_status tb_bundle_run(tb_session *session, const char *instruction_id,
                                      const char *descriptor_id, tb_buffer *response,
                                      tb_held_output *held, tb_error *err);

#endif
