#include "plugin/secrets.h"

#include <openssl/hmac.h>
#include <pthread.h>

#include "base/table.h"
#include "util/random.h"

#define PREFIX "tiebeam-held-secret:"

enum {
    DIGEST_DIGITS = 32,
    HANDLE_SIZE = sizeof PREFIX - 1 + DIGEST_DIGITS,
    KEY_DIGITS = 64,
    ENTRY_OVERHEAD_BYTES = 192
};

typedef struct generation {
    tb_table values; /* By handle. */
    tb_arena arena;
    size_t size_bytes;
} generation;

/* When `young` is full it becomes `old`, whose secrets are dropped unless they were used again. */
static struct {
    pthread_mutex_t lock;
    char key[KEY_DIGITS + 1]; /* Random, so that a handle cannot confirm a guess at its value. */
    generation young, old;
} store = {PTHREAD_MUTEX_INITIALIZER};

bool tb_is_secret_handle(const char *text)
{
    return strncmp(text, PREFIX, strlen(PREFIX)) == 0;
}

/* NULL when memory runs out. The caller holds the lock, as for all that follow. */
static const char *add_to_young(tb_bytes handle, const char *value)
{
    generation *young = &store.young;
    tb_table_entry *entry = tb_table_insert(&young->values, handle);
    if (entry && !entry->value) {
        entry->value = tb_arena_strdup(&young->arena, value);
        young->size_bytes += strlen(value) + ENTRY_OVERHEAD_BYTES;
    }
    return entry ? entry->value : NULL;
}

static void make_room(void)
{
    if (store.young.size_bytes < TB_SECRETS_GENERATION_BYTES)
        return;
    tb_table_deinit(&store.old.values);
    tb_arena_deinit(&store.old.arena);
    store.old = store.young;
    store.young = (generation){0};
}

/* The value is valid until the next call that is made under the lock. */
static const char *use(tb_bytes handle)
{
    const char *value = tb_table_get(&store.young.values, handle);
    if (value || !(value = tb_table_get(&store.old.values, handle)))
        return value;
    const char *renewed = add_to_young(handle, value);
    if (!renewed)
        return value;
    make_room();
    return renewed;
}

static tb_status put(tb_bytes handle, const char *value, tb_error *err)
{
    if (!add_to_young(handle, value))
        return tb_error_nomem(err);
    make_room();
    return TB_OK;
}

static tb_status derive_handle(const char *value, char *handle, tb_error *err)
{
    if (!*store.key) {
        char key[sizeof store.key];
        TB_TRY(tb_random_hex(key, KEY_DIGITS, err));
        memcpy(store.key, key, sizeof key);
    }
    unsigned char digest[EVP_MAX_MD_SIZE];
    if (!HMAC(EVP_sha256(), store.key, KEY_DIGITS, (const unsigned char *)value, strlen(value),
              digest, NULL))
        return tb_error_nomem(err);
    char *digits = stpcpy(handle, PREFIX);
    for (size_t i = 0; i < DIGEST_DIGITS / 2; i++)
        snprintf(digits + 2 * i, 3, "%02x", digest[i]);
    return TB_OK;
}

tb_status tb_secrets_hold(const char *value, tb_arena *arena, const char **handle, tb_error *err)
{
    char *text = tb_arena_alloc(arena, HANDLE_SIZE + 1);
    if (!(*handle = text))
        return tb_error_nomem(err);
    pthread_mutex_lock(&store.lock);
    tb_status status = derive_handle(value, text, err);
    if (status == TB_OK)
        status = put(tb_key(text), value, err);
    pthread_mutex_unlock(&store.lock);
    return status;
}

tb_status tb_secrets_find(const char *handle, tb_arena *arena, const char **value, tb_error *err)
{
    pthread_mutex_lock(&store.lock);
    const char *held = use(tb_key(handle));
    *value = held ? tb_arena_strdup(arena, held) : NULL;
    pthread_mutex_unlock(&store.lock);
    if (!held)
        return tb_error_set(
            err, TB_NOT_FOUND,
            "its value is not in the pipeline: the `tiebeam serve` that expanded it kept it in "
            "memory for its own pool. That service has restarted or dropped it for newer ones, or "
            "this is another process. Build the pipeline again, or give the option as env:NAME or "
            "file:PATH, which any worker can look up");
    return *value ? TB_OK : tb_error_nomem(err);
}

/* The form is handle, value and a NUL, for each. */
void tb_secrets_export(tb_bytes message, tb_buffer *out)
{
    tb_table seen = {0};
    pthread_mutex_lock(&store.lock);
    while (message.size >= HANDLE_SIZE) {
        const char *at = memmem(message.data, message.size - DIGEST_DIGITS, PREFIX, strlen(PREFIX));
        if (!at)
            break;
        tb_bytes handle = tb_bytes_of(at, HANDLE_SIZE);
        const char *value = tb_table_get(&seen, handle) ? NULL : use(handle);
        tb_table_entry *entry = value ? tb_table_insert(&seen, handle) : NULL;
        out->failed |= value && !entry;
        if (entry) {
            entry->value = out;
            tb_buffer_append(out, handle.data, handle.size);
            tb_buffer_append(out, value, strlen(value) + 1);
        }
        message = tb_bytes_of(at + 1, message.size - (size_t)(at + 1 - message.data));
    }
    pthread_mutex_unlock(&store.lock);
    tb_table_deinit(&seen);
}

tb_status tb_secrets_import(tb_bytes exported, tb_error *err)
{
    tb_status status = TB_OK;
    pthread_mutex_lock(&store.lock);
    for (size_t at = 0; status == TB_OK && at < exported.size;) {
        const char *value = exported.data + at + HANDLE_SIZE;
        status = put(tb_bytes_of(exported.data + at, HANDLE_SIZE), value, err);
        at += HANDLE_SIZE + strlen(value) + 1;
    }
    pthread_mutex_unlock(&store.lock);
    return status;
}
