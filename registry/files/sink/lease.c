#include "files/sink/lease.h"

#include "util/clock.h"
#include "util/random.h"

enum {
    RENEWAL_MS = 1000,
    LOCAL_TERM_MS = 10000,
    /* One change to an object store may be a long copy, or be retried for a minute. */
    REMOTE_TERM_MS = 120000,
    LEAST_PAUSE_MS = 50
};

static int64_t term_ms(const tb_lease *lease)
{
    return strcmp(lease->volume->scheme, "file") == 0 ? LOCAL_TERM_MS : REMOTE_TERM_MS;
}

static tb_status stamp(tb_lease *lease, tb_error *err)
{
    lease->renewed_ms = tb_clock_steady_ms();
    return tb_volume_write(lease->volume, lease->path, tb_bytes_of("\n", 1), err);
}

/* Removes the leases that have lapsed, so that their holders, if they live, learn of it. On a file
 * system that tells no times, one has lapsed when the caller has waited out its term. */
static tb_status contend(tb_lease *lease, int64_t waited_ms, bool *is_won, tb_error *err)
{
    const tb_volume *volume = lease->volume;
    tb_file_list entries = {0};
    tb_status status = tb_volume_list(volume, lease->folder, &entries, err);
    tb_file_list_sort(&entries);
    const tb_file_entry *own = tb_file_list_find(&entries, lease->path);
    *is_won = own != NULL;
    for (size_t i = 0; status == TB_OK && *is_won && i < entries.count; i++) {
        const tb_file_entry *rival = &entries.items[i];
        if (rival == own || !tb_file_is_named(rival, TB_LEASE_PREFIX))
            continue;
        int64_t age_ms =
            rival->info.modified_ms ? own->info.modified_ms - rival->info.modified_ms : waited_ms;
        *is_won = age_ms > term_ms(lease);
        if (*is_won)
            status = volume->calls.remove(volume->self, rival->path, err);
    }
    tb_file_list_deinit(&entries);
    return status;
}

tb_status tb_lease_acquire(tb_lease *lease, tb_error *err)
{
    for (int64_t start_ms = tb_clock_steady_ms();;) {
        int64_t waited_ms = tb_clock_steady_ms() - start_ms;
        bool is_won = false;
        /* A commit that is ending removes the folder. */
        tb_status status = stamp(lease, err);
        if (status != TB_NOT_FOUND || waited_ms > RENEWAL_MS)
            TB_TRY(status);
        TB_TRY(contend(lease, waited_ms, &is_won, err));
        if (is_won)
            return TB_OK;
        if (waited_ms > term_ms(lease) + 2 * (int64_t)RENEWAL_MS)
            return tb_error_set(
                err, TB_EXISTS,
                "another job is committing to this prefix, as its lease in %s shows, so "
                "nothing was changed",
                lease->folder);
        /* Two that saw each other both step back, for different times. */
        tb_lease_release(lease);
        uint8_t pause_ms;
        TB_TRY(tb_random_bytes(&pause_ms, sizeof pause_ms, err));
        tb_clock_sleep_ms(LEAST_PAUSE_MS + pause_ms + waited_ms / 10);
    }
}

tb_status tb_lease_renew(tb_lease *lease, tb_error *err)
{
    int64_t age_ms = tb_clock_steady_ms() - lease->renewed_ms;
    if (age_ms < RENEWAL_MS)
        return TB_OK;
    tb_status status =
        lease->volume->calls.stat(lease->volume->self, lease->path, &(tb_file_info){0}, err);
    bool is_held = status != TB_NOT_FOUND;
    if (is_held)
        TB_TRY(status == TB_OK ? stamp(lease, err) : status);
    /* A rival may have found it lapsed, and not yet have removed it. */
    if (is_held && age_ms > term_ms(lease) / 2)
        TB_TRY(contend(lease, 0, &is_held, err));
    if (is_held)
        return TB_OK;
    return tb_error_set(err, TB_EXISTS,
                        "this commit stalled, and another job took over its lease in %s",
                        lease->folder);
}

void tb_lease_release(tb_lease *lease)
{
    tb_error ignored; /* It lapses. */
    lease->volume->calls.remove(lease->volume->self, lease->path, &ignored);
}
