#include "worker/job_stashes.h"

#include <pthread.h>
#include <unistd.h>

typedef struct job_stash {
    tb_stash_file file;
    struct job_stash *next;
    size_t workers;
    char control_endpoint[]; /* Tells jobs apart. Empty for a stash of one worker's own. */
} job_stash;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static job_stash *stashes;

static job_stash *find_or_create(const char *endpoint)
{
    for (job_stash *known = stashes; known && *endpoint; known = known->next)
        if (strcmp(known->control_endpoint, endpoint) == 0)
            return known;
    size_t size = strlen(endpoint) + 1;
    job_stash *made = calloc(1, sizeof *made + size);
    if (!made || !tb_stash_file_create(&made->file)) {
        free(made);
        return NULL;
    }
    memcpy(made->control_endpoint, endpoint, size);
    made->next = stashes;
    return stashes = made;
}

const tb_stash_file *tb_job_stash_acquire(const tb_provision *provision, bool is_in_pool)
{
    bool is_alone = provision->quirks.starts_one_worker;
    if (!provision->quirks.workers_last_for_job || !(is_alone || is_in_pool))
        return NULL;
    pthread_mutex_lock(&lock);
    job_stash *stash = find_or_create(is_alone ? "" : provision->control_endpoint);
    if (stash)
        stash->workers++;
    pthread_mutex_unlock(&lock);
    return stash ? &stash->file : NULL;
}

void tb_job_stash_release(const tb_stash_file *file)
{
    pthread_mutex_lock(&lock);
    job_stash **link = &stashes, *unused = NULL;
    while (*link && &(*link)->file != file)
        link = &(*link)->next;
    if (*link && --(*link)->workers == 0) {
        unused = *link;
        *link = unused->next;
    }
    pthread_mutex_unlock(&lock);
    if (unused)
        close(unused->file.fd);
    free(unused);
}
