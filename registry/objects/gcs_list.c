/* Lists one level of a GCS folder. Arrow's own listing of one level leaves out the folders that
 * have no marker object, which is most of them. */
#include "common/calendar.h"
#include "common/json.h"
#include "common/parse.h"
#include "common/percent.h"
#include "objects/listing.h"

static tb_status fetch_pages(tb_object_session *session, const char *prefix, tb_buffer *url,
                             json_t *pages, tb_error *err)
{
    tb_buffer_printf(url, "/storage/v1/b/");
    tb_percent_encode(session->bucket.name, "", url);
    tb_buffer_printf(url, "/o?delimiter=%%2F&prefix=");
    tb_percent_encode(prefix, "", url);
    size_t first_size = url->size;
    for (;;) {
        TB_TRY(tb_buffer_check(url, err));
        TB_TRY(tb_session_send(session, &(tb_http_request){"GET", url->data}, err));
        json_t *page;
        TB_TRY(tb_json_parse(tb_buffer_bytes(&session->answer.body), &page, err));
        TB_TRY(tb_json_append_take(pages, page, err));
        const char *next = tb_json_text(page, "nextPageToken");
        if (!next || !*next)
            return TB_OK;
        url->size = first_size;
        tb_buffer_printf(url, "&pageToken=");
        tb_percent_encode(next, "", url);
    }
}

static tb_status read_page(const json_t *page, const char *prefix, tb_file_list *out, tb_error *err)
{
    const json_t *folders = json_object_get(page, "prefixes");
    for (size_t i = 0; i < json_array_size(folders); i++)
        TB_TRY(tb_listing_add(prefix, json_string_value(json_array_get(folders, i)),
                              &(tb_file_info){.is_folder = true}, out, err));
    const json_t *objects = json_object_get(page, "items");
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const json_t *object = json_array_get(objects, i);
        int64_t size, micros;
        if (!tb_parse_int64(tb_json_bytes(json_object_get(object, "size")), &size) ||
            !tb_parse_timestamp(tb_json_bytes(json_object_get(object, "timeCreated")), &micros))
            return tb_error_set(err, TB_INVALID, "the listing has an object with no size or time");
        tb_file_info info = tb_gcs_object_info(size, tb_floor_div(micros, 1000));
        TB_TRY(tb_listing_add(prefix, tb_json_text(object, "name"), &info, out, err));
    }
    return TB_OK;
}

tb_status tb_session_list_gcs(tb_object_session *session, const char *path, tb_file_list *out,
                              tb_error *err)
{
    const char *prefix = tb_listing_prefix(session, path, &out->arena);
    json_auto_t *pages = json_array();
    tb_buffer url = {0};
    tb_status status =
        prefix ? fetch_pages(session, prefix, &url, pages, err) : tb_error_nomem(err);
    tb_buffer_deinit(&url);
    for (size_t i = 0; status == TB_OK && i < json_array_size(pages); i++)
        status = read_page(json_array_get(pages, i), prefix, out, err);
    return status;
}
