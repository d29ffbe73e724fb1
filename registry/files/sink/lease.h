/* Lets one commit at a time change the files of a prefix.
 *
 * A committer makes a file in the hidden folder and then lists it. It holds the lease if no other
 * such file is recent, by the store's own clock; so the lease of a job that died lapses by itself.
 * A lease belongs to one thread. */
#ifndef TB_FILES_SINK_LEASE_H
#define TB_FILES_SINK_LEASE_H

#include "files/storage/storage.h"

#define TB_LEASE_PREFIX "lease-"

/* Set the first three members. */
typedef struct tb_lease {
    const tb_volume *volume;
    const char *folder;
    const char *path; /* In `folder`: TB_LEASE_PREFIX and the commit's id. */
    int64_t renewed_ms;
} tb_lease;

/* Waits for another holder to finish or lapse. Release the lease after a failure too. */
TB_MUST_CHECK tb_status tb_lease_acquire(tb_lease *lease, tb_error *err);

/* Call it before each change. Fails if the lease lapsed and another commit took it. */
TB_MUST_CHECK tb_status tb_lease_renew(tb_lease *lease, tb_error *err);

void tb_lease_release(tb_lease *lease);

#endif
