#include "files/stream/zip.h"

#include <unzip.h>

enum {
    /* minizip asks for a byte or a few KiB at a time, and storage may be far away. */
    WINDOW_BYTES = 128 << 10,
    STEP_BYTES = 1 << 20,
    ENCRYPTED_FLAG = 1
};

typedef struct zip_input {
    tb_input input; /* First, so that it leads back here. */
    unzFile unzip;
    int64_t position; /* In the content. */
    bool has_ended;

    tb_input *archive;
    int64_t archive_position;
    tb_status archive_status; /* Of the first read that failed. */
    tb_error archive_error;
    int64_t window_offset;
    size_t window_size;
    char window[WINDOW_BYTES];
} zip_input;

static voidpf open_archive(voidpf self, const void *name, int mode)
{
    (void)name, (void)mode;
    return self;
}

static uLong read_archive(voidpf opaque, voidpf stream, void *data, uLong size)
{
    (void)stream;
    zip_input *self = opaque;
    uLong done = 0;
    while (done < size && self->archive_status == TB_OK &&
           self->archive_position < self->archive->size) {
        uint64_t skipped = (uint64_t)(self->archive_position - self->window_offset);
        if (skipped >= self->window_size) {
            self->window_offset = self->archive_position / WINDOW_BYTES * WINDOW_BYTES;
            self->archive_status =
                self->archive->read_at(self->archive, self->window_offset, self->window,
                                       WINDOW_BYTES, &self->window_size, &self->archive_error);
            continue;
        }
        size_t left = self->window_size - skipped;
        size_t taken = left < size - done ? left : size - done;
        memcpy((char *)data + done, self->window + skipped, taken);
        done += taken;
        self->archive_position += (int64_t)taken;
    }
    return done;
}

static ZPOS64_T tell_archive(voidpf self, voidpf stream)
{
    (void)stream;
    return (ZPOS64_T)((zip_input *)self)->archive_position;
}

static long seek_archive(voidpf opaque, voidpf stream, ZPOS64_T offset, int origin)
{
    (void)stream;
    zip_input *self = opaque;
    ZPOS64_T base = (ZPOS64_T)(origin == ZLIB_FILEFUNC_SEEK_END   ? self->archive->size
                               : origin == ZLIB_FILEFUNC_SEEK_CUR ? self->archive_position
                                                                  : 0);
    if (base + offset > (ZPOS64_T)self->archive->size)
        return -1;
    self->archive_position = (int64_t)(base + offset);
    return 0;
}

static int archive_has_failed(voidpf self, voidpf stream)
{
    (void)stream;
    return ((zip_input *)self)->archive_status != TB_OK;
}

static tb_status fail(const zip_input *self, tb_error *err)
{
    if (self->archive_status == TB_OK)
        return tb_error_set(err, TB_INVALID, "the ZIP archive is truncated or corrupt");
    *err = self->archive_error;
    return self->archive_status;
}

static tb_status rewind_content(zip_input *self, tb_error *err)
{
    self->position = 0;
    self->has_ended = false;
    return unzOpenCurrentFile(self->unzip) == UNZ_OK ? TB_OK : fail(self, err);
}

static tb_status read_next(zip_input *self, char *data, size_t size, size_t *got, tb_error *err)
{
    for (*got = 0; *got < size && !self->has_ended;) {
        unsigned wanted = size - *got < STEP_BYTES ? (unsigned)(size - *got) : STEP_BYTES;
        int count = unzReadCurrentFile(self->unzip, data + *got, wanted);
        self->has_ended = count == 0;
        /* Closing compares the checksum, but only if all of the content came. */
        if (count < 0 || (self->has_ended &&
                          (unzeof(self->unzip) != 1 || unzCloseCurrentFile(self->unzip) != UNZ_OK)))
            return fail(self, err);
        *got += (size_t)count;
        self->position += count;
    }
    return TB_OK;
}

static tb_status read_content(tb_input *input, int64_t offset, void *data, size_t size, size_t *got,
                              tb_error *err)
{
    zip_input *self = (zip_input *)input;
    if (offset < self->position)
        TB_TRY(rewind_content(self, err));
    while (self->position < offset && !self->has_ended) {
        char skipped[4096];
        uint64_t gap = (uint64_t)(offset - self->position);
        TB_TRY(read_next(self, skipped, gap < sizeof skipped ? gap : sizeof skipped, got, err));
    }
    return read_next(self, data, size, got, err);
}

/* Folders, and what macOS adds beside each file. */
static bool is_clutter(const char *name)
{
    const char *slash = strrchr(name, '/');
    const char *last = slash ? slash + 1 : name;
    return !*last || strncmp(last, "._", 2) == 0 || strcmp(last, ".DS_Store") == 0;
}

static tb_status choose_file(zip_input *self, tb_error *err)
{
    size_t count = 0;
    unz64_file_pos chosen = {0};
    int code = unzGoToFirstFile(self->unzip);
    for (; code == UNZ_OK; code = unzGoToNextFile(self->unzip)) {
        unz_file_info64 info;
        char name[1024] = "";
        if (unzGetCurrentFileInfo64(self->unzip, &info, name, sizeof name - 1, NULL, 0, NULL, 0))
            return fail(self, err);
        if (strcmp(name, "[Content_Types].xml") == 0 || strcmp(name, "mimetype") == 0)
            return tb_error_set(err, TB_INVALID,
                                "this is an Excel workbook or another Office file; save it as CSV");
        if (is_clutter(name))
            continue;
        if (info.flag & ENCRYPTED_FLAG ||
            (info.compression_method != 0 && info.compression_method != Z_DEFLATED))
            return tb_error_set(err, TB_INVALID,
                                "this ZIP archive is encrypted, or compressed by a method other "
                                "than deflate; unpack it");
        count += unzGetFilePos64(self->unzip, &chosen) == UNZ_OK;
    }
    if (code != UNZ_END_OF_LIST_OF_FILE)
        return fail(self, err);
    if (count != 1)
        return tb_error_set(err, TB_INVALID, "this ZIP archive holds %zu files, not one; unpack it",
                            count);
    return unzGoToFilePos64(self->unzip, &chosen) == UNZ_OK ? rewind_content(self, err)
                                                            : fail(self, err);
}

tb_status tb_zip_open(tb_input *archive, tb_input **out, tb_error *err)
{
    *out = NULL;
    zip_input *self = calloc(1, sizeof *self);
    if (!self)
        return tb_error_nomem(err);
    self->input = (tb_input){archive->path, -1, read_content};
    self->archive = archive;
    zlib_filefunc64_def calls = {
        .zopen64_file = open_archive,
        .zread_file = read_archive,
        .ztell64_file = tell_archive,
        .zseek64_file = seek_archive,
        .zclose_file = archive_has_failed,
        .zerror_file = archive_has_failed,
        .opaque = self,
    };
    self->unzip = unzOpen2_64(archive->path, &calls);
    tb_status status = self->unzip ? choose_file(self, err) : fail(self, err);
    if (status == TB_OK)
        *out = &self->input;
    else
        tb_zip_close(&self->input);
    return status;
}

void tb_zip_close(tb_input *input)
{
    zip_input *self = (zip_input *)input;
    if (self && self->unzip)
        unzClose(self->unzip);
    free(self);
}
