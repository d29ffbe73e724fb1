#include "objects/objects.h"

#include "objects/listing.h"
#include "parquet/arrow_loader.h"

enum {
    MOST_READ_AHEAD_BYTES = 8 << 20,
    /* No store's limit on a copy is this low. */
    SMALL_COPY_BYTES = 8 << 20
};

/* It is connected to the bucket that was used last. */
typedef tb_object_session session;

typedef struct object {
    session *session;
    const tb_arrow_objects *arrow;
    void *file; /* Arrow's. Without one, the session reads `version`. */
    tb_object_version version;
    tb_buffer ahead; /* The bytes from `ahead_start`, fetched before they were asked for. */
    int64_t ahead_start;
    int64_t run_start, run_end; /* What the latest unbroken run of reads has covered. */
    char url[];
} object;

static tb_status at(const char *url, tb_status status, tb_error *err)
{
    return status == TB_OK ? TB_OK : tb_error_wrap(err, status, "%s", url);
}

/* "bucket/key" */
static const char *path_of(const char *url)
{
    return strstr(url, "://") + 3;
}

static tb_status connect_lazily(tb_host *host, const tb_string_map *settings, void **self,
                                tb_error *err)
{
    (void)host;
    const tb_arrow *arrow;
    TB_TRY(tb_arrow_load(&arrow, err));
    session *s = *self = malloc(sizeof *s);
    if (!s)
        return tb_error_nomem(err);
    *s = (session){arrow->objects, settings};
    return TB_OK;
}

static void leave_bucket(session *s)
{
    if (s->store)
        s->arrow->disconnect(s->store);
    s->arrow->hang_up(&s->answer);
    tb_buffer_deinit(&s->described_url);
    tb_buffer_deinit(&s->google_token);
    *s = (session){s->arrow, s->settings};
}

static void disconnect(void *self)
{
    if (self)
        leave_bucket(self);
    free(self);
}

/* Each bucket may lie in another region. */
static tb_status enter_bucket(session *s, const char *url, tb_error *err)
{
    size_t name_size = strcspn(path_of(url), "/");
    size_t size = (size_t)(path_of(url) - url) + name_size;
    if (s->store && strlen(s->url) == size && strncmp(s->url, url, size) == 0)
        return TB_OK;
    if (memchr(path_of(url), '@', name_size))
        return tb_error_set(err, TB_INVALID, "keys go in `storage_options`, not in a URL");
    if (!name_size || size >= sizeof s->url)
        return tb_error_set(err, TB_INVALID, "%s does not name a bucket", url);
    leave_bucket(s);
    memcpy(s->url, url, size);
    TB_TRY(tb_objects_read_settings(s->settings, url[0] == 'g', &s->bucket, err));
    s->bucket.name = path_of(s->url);
    return at(url, s->arrow->connect(&s->bucket, &s->store, err), err);
}

static tb_status stat_object(void *self, const char *url, tb_file_info *info, tb_error *err)
{
    session *s = self;
    TB_TRY(enter_bucket(s, url, err));
    s->described_url.size = 0;
    TB_TRY(at(url,
              s->bucket.is_gcs ? s->arrow->stat(s->store, path_of(url), info, err)
                               : tb_session_stat_s3(s, path_of(url), info, err),
              err));
    s->described = *info;
    tb_buffer_printf(&s->described_url, "%s", url);
    return TB_OK;
}

static tb_status list(void *self, const char *url, tb_file_visitor visit, void *visitor,
                      tb_error *err)
{
    session *s = self;
    TB_TRY(enter_bucket(s, url, err));
    tb_file_list entries = {0};
    tb_status status = (s->bucket.is_gcs ? tb_session_list_gcs
                                         : tb_session_list_s3)(s, path_of(url), &entries, err);
    /* Arrow's way with GCS is slower, but it knows more kinds of credentials. */
    if (status != TB_OK && s->bucket.is_gcs) {
        tb_file_list_deinit(&entries);
        status = s->arrow->list(s->store, path_of(url), visit, visitor, err);
    } else if (status == TB_OK && entries.count == 0) {
        status = tb_error_set(err, TB_NOT_FOUND, "there is no such folder");
    }
    for (size_t i = 0; status == TB_OK && i < entries.count; i++)
        status = visit(visitor, entries.items[i].path, &entries.items[i].info, err);
    tb_file_list_deinit(&entries);
    return at(url, status, err);
}

static void close_object(void *file)
{
    object *o = file;
    if (!o)
        return;
    if (o->file)
        o->arrow->close(o->file);
    tb_buffer_deinit(&o->ahead);
    free(o);
}

/* An open mostly follows a stat, and is then of the version which that described. */
static tb_status choose_version(object *o, tb_error *err)
{
    session *s = o->session;
    o->version.info = s->described;
    if (strcmp(tb_buffer_text(&s->described_url), o->url) != 0)
        TB_TRY(stat_object(s, o->url, &o->version.info, err));
    if (!s->bucket.is_gcs)
        return TB_OK;
    TB_TRY(at(o->url, s->arrow->open(s->store, path_of(o->url), false, &o->file, err), err));
    TB_TRY(at(o->url, s->arrow->encoded_generation(o->file, &o->version.generation, err), err));
    if (o->version.generation) {
        s->arrow->close(o->file);
        o->file = NULL;
    }
    return TB_OK;
}

static tb_status open_for(session *s, const char *url, bool writes, void **file, tb_error *err)
{
    TB_TRY(enter_bucket(s, url, err));
    size_t size = strlen(url) + 1;
    object *opened = malloc(sizeof *opened + size);
    if (!opened)
        return tb_error_nomem(err);
    *opened = (object){s, s->arrow};
    memcpy(opened->url, url, size);
    tb_status status =
        writes ? at(url, s->arrow->open(s->store, path_of(url), true, &opened->file, err), err)
               : choose_version(opened, err);
    s->described_url.size = 0;
    if (status == TB_OK)
        *file = opened;
    else
        close_object(opened);
    return status;
}

static tb_status open_object(void *self, const char *url, void **file, tb_error *err)
{
    return open_for(self, url, false, file, err);
}

static tb_status create(void *self, const char *url, void **file, tb_error *err)
{
    return open_for(self, url, true, file, err);
}

static size_t copy_ahead(const object *o, int64_t offset, char *data, size_t size)
{
    if (offset < o->ahead_start || offset - o->ahead_start >= (int64_t)o->ahead.size)
        return 0;
    size_t skipped = (size_t)(offset - o->ahead_start);
    size_t count = o->ahead.size - skipped < size ? o->ahead.size - skipped : size;
    memcpy(data, o->ahead.data + skipped, count);
    return count;
}

static tb_status read_stored(object *o, int64_t offset, char *data, size_t size, size_t *got,
                             tb_error *err)
{
    if (o->file)
        return o->arrow->read_at(o->file, offset, data, size, got, err);
    size_t left = offset < o->version.info.size ? (size_t)(o->version.info.size - offset) : 0;
    *got = size < left ? size : left;
    TB_TRY(enter_bucket(o->session, o->url, err));
    return tb_session_read(o->session, path_of(o->url), &o->version, offset, data, *got, err);
}

/* Each store has its own words for a version that is gone. */
static tb_status explain_failed_read(object *o, tb_status status, tb_error *err)
{
    tb_file_info now = o->version.info;
    tb_error ignored;
    if (status == TB_NOT_FOUND ||
        (o->file && (stat_object(o->session, o->url, &now, &ignored) == TB_NOT_FOUND ||
                     now.revision != o->version.info.revision)))
        return tb_error_set(err, TB_INVALID, "%s changed while it was read", o->url);
    return at(o->url, status, err);
}

/* Each request costs a round trip, so one fetches as much again as its run has read. A reader that
 * skips about gets only what it asks for, and one that stops wastes at most half. */
static tb_status fetch(object *o, int64_t offset, char *data, size_t size, size_t *got,
                       tb_error *err)
{
    size_t wanted = (size_t)(offset - o->run_start);
    wanted = wanted < MOST_READ_AHEAD_BYTES ? wanted : MOST_READ_AHEAD_BYTES;
    if (wanted <= size)
        return read_stored(o, offset, data, size, got, err);
    o->ahead.size = 0;
    o->ahead_start = offset;
    char *room = tb_buffer_reserve(&o->ahead, wanted);
    TB_TRY(room ? read_stored(o, offset, room, wanted, got, err) : tb_error_nomem(err));
    o->ahead.size = *got;
    *got = copy_ahead(o, offset, data, size);
    return TB_OK;
}

static tb_status read_at(void *file, int64_t offset, void *data, size_t size, size_t *got,
                         tb_error *err)
{
    object *o = file;
    if (offset < o->run_start || offset > o->run_end)
        o->run_start = offset;
    size_t held = copy_ahead(o, offset, data, size), fetched = 0;
    tb_status status = held == size ? TB_OK
                                    : fetch(o, offset + (int64_t)held, (char *)data + held,
                                            size - held, &fetched, err);
    *got = held + fetched;
    o->run_end = offset + (int64_t)*got;
    return status == TB_OK ? TB_OK : explain_failed_read(o, status, err);
}

static tb_status append(void *file, tb_bytes data, tb_error *err)
{
    object *o = file;
    return data.size ? at(o->url, o->arrow->append(o->file, data, err), err) : TB_OK;
}

static tb_status finish(void *file, tb_error *err)
{
    object *o = file;
    return at(o->url, o->arrow->finish(o->file, err), err);
}

/* S3 copies at most 5 GB in one request. Other stores have limits of their own, and word their
 * refusals differently, so any failure with a large object leads to a copy in parts. */
static tb_status move(session *s, const char *from, const char *to, int64_t size, tb_error *err)
{
    tb_error whole;
    tb_status status = s->arrow->move(s->store, from, to, &whole);
    if (status == TB_OK)
        return TB_OK;
    if (s->bucket.is_gcs || size <= SMALL_COPY_BYTES)
        return tb_error_set(err, status, "%s", whole.message);
    if (tb_session_copy_in_parts(s, from, to, size, err) != TB_OK)
        return tb_error_wrap(err, status, "%s; then, copying in parts", whole.message);
    return s->arrow->remove(s->store, from, err);
}

/* A store copies and then deletes, so the object appears whole; the check before it is not atomic.
 */
static tb_status rename_object(void *self, const char *from, const char *to, bool replace,
                               tb_error *err)
{
    session *s = self;
    tb_file_info source = {0}, target;
    TB_TRY(stat_object(s, from, &source, err));
    tb_status taken = replace ? TB_NOT_FOUND : stat_object(s, to, &target, err);
    if (taken != TB_NOT_FOUND)
        return taken == TB_OK ? tb_error_set(err, TB_EXISTS, "%s already exists", to) : taken;
    s->described_url.size = 0;
    return at(to, move(s, path_of(from), path_of(to), source.size, err), err);
}

/* Folders stay: Arrow can delete one only with all that another writer may just have put in it. */
static tb_status remove_object(void *self, const char *url, tb_error *err)
{
    session *s = self;
    tb_file_info info = {0};
    tb_status status = stat_object(s, url, &info, err);
    s->described_url.size = 0;
    if (status != TB_OK || info.is_folder)
        return status == TB_NOT_FOUND ? TB_OK : status;
    return at(url, s->arrow->remove(s->store, path_of(url), err), err);
}

static tb_status put_if_absent(void *self, const char *url, tb_bytes content, tb_error *err)
{
    session *s = self;
    TB_TRY(enter_bucket(s, url, err));
    s->described_url.size = 0;
    return at(url, tb_session_put_if_absent(s, path_of(url), content, err), err);
}

const tb_file_system tb_object_file_system = {
    .struct_size = sizeof(tb_file_system),
    .connect = connect_lazily,
    .disconnect = disconnect,
    .stat = stat_object,
    .list = list,
    .open = open_object,
    .read_at = read_at,
    .close = close_object,
    .create = create,
    .append = append,
    .finish = finish,
    .rename = rename_object,
    .remove = remove_object,
    .put_if_absent = put_if_absent,
};
