/* Files are cut at every offset, before and during reading, and must give the rows that they were
 * made from. */
#include "common/print.h"
#include "files/avro/container.h"
#include "files/avro/encoder.h"
#include "files/stream/codec.h"
#include "files/stream/scanner.h"
#include "files/values/names.h"
#include "rig.h"

#define SETTINGS(...) ((const tb_setting[]){__VA_ARGS__, {NULL, NULL}})

enum {
    SEEDS = 24
};

static const tb_field pair_fields[] = {{"a", {TB_STRING}}, {"b", {TB_STRING}}};
static const tb_type pair_type = {TB_ROW, .field_count = 2, .fields = pair_fields};
static const tb_field line_field = {"line", {TB_STRING}};
static const tb_type line_type = {TB_ROW, .field_count = 1, .fields = &line_field};

/* A generated file, and its rows as JSON lines. */
typedef struct sample {
    uint64_t seed;
    tb_buffer file;
    tb_buffer rows;
    tb_buffer values[2];
} sample;

static void sample_deinit(sample *self)
{
    tb_buffer_deinit(&self->file);
    tb_buffer_deinit(&self->rows);
    tb_buffer_deinit(&self->values[0]);
    tb_buffer_deinit(&self->values[1]);
}

#define PICK(self, list) ((list)[draw(&(self)->seed, TB_COUNT(list))])

static tb_value draw_text(sample *self, tb_buffer *text, const char *const *parts, size_t count)
{
    text->size = 0;
    for (size_t i = draw(&self->seed, 5); i > 0; i--)
        tb_buffer_printf(text, "%s", parts[draw(&self->seed, count)]);
    return tb_text(tb_buffer_text(text));
}

static void expect_row(sample *self, const tb_type *type, const tb_value *values)
{
    tb_print_json(type, tb_nested(values, type->field_count), &self->rows);
    tb_buffer_append_byte(&self->rows, '\n');
}

static void draw_pair(sample *self, tb_value *values)
{
    static const char *const parts[] = {"x",       "7", "\n", "\r\n", "\r", "\"", ",", "\",\"",
                                        "\n1,2\n", "é", "€",  "\\",   "#",  "|",  ";", "\"\n\""};
    for (int i = 0; i < 2; i++)
        values[i] = draw_text(self, &self->values[i], parts, TB_COUNT(parts));
    expect_row(self, &pair_type, values);
}

/* The second half is read by an instance that has seen nothing before it, and so must prove its own
 * start; then again by one that has just read the first half. */
static void check_cuts(const char *transform, const tb_setting *settings, const char *expected,
                       int64_t first, int64_t last)
{
    test_rig rig;
    tb_error err;
    tb_value task;
    assert_ok(rig_expand(&rig, transform, settings, NULL, NULL, &err));
    int64_t size = rig_plan(&rig, &task);
    rig_step *step = rig_start(&rig, "read");
    tb_buffer tail = {0};
    for (int64_t cut = first; cut <= size && cut <= last; cut++) {
        step->text.size = 0;
        assert_ok(rig_read(step, task, (tb_range){cut, size}, size, &err));
        tail.size = 0;
        tb_buffer_append(&tail, step->text.data, step->text.size);

        step->text.size = 0;
        assert_ok(rig_read(step, task, (tb_range){0, cut % 2 ? size : cut}, cut, &err));
        size_t head_size = step->text.size;
        assert_ok(rig_read(step, task, (tb_range){cut, size}, size, &err));
        if (strcmp(tb_buffer_text(&step->text), expected) != 0 ||
            strcmp(tb_buffer_text(&tail), expected + head_size) != 0)
            stop_test("cut at %lld gave\n%s\nending\n%s\nnot\n%s", (long long)cut,
                      tb_buffer_text(&step->text), tb_buffer_text(&tail), expected);
        /* Reading the first byte makes the instance forget how far it had come. */
        assert_ok(rig_read(step, task, (tb_range){0, 1}, size, &err));
    }
    tb_buffer_deinit(&tail);
    rig_deinit(&rig);
}

static void check_every_cut(const char *transform, const tb_setting *settings, const char *expected)
{
    check_cuts(transform, settings, expected, 0, INT64_MAX);
}

static const char *const line_ends[] = {"\n", "\r\n", "\r"};

static void append_cell(sample *self, tb_value value, const char *escape)
{
    bool needs_quotes = value.size == 0 || strchr("\"#", value.data[0]) ||
                        strpbrk(value.data, ",;|\r\n") || strstr(value.data, "€");
    if (!needs_quotes && draw(&self->seed, 4)) {
        for (const char *at = value.data; *at; at++)
            tb_buffer_printf(&self->file, "%s%c", *at == '\\' && *at == *escape ? escape : "", *at);
        return;
    }
    tb_buffer_append_byte(&self->file, '"');
    for (const char *at = value.data; *at; at++)
        tb_buffer_printf(&self->file, "%s%c", *at == '"' || *at == *escape ? escape : "", *at);
    tb_buffer_append_byte(&self->file, '"');
}

static void test_csv_gives_the_same_rows_wherever_it_is_cut(void **state)
{
    static const char *const delimiters[] = {",", ",", ";", "€", "|;"};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        sample self = {seed};
        const char *delimiter = PICK(&self, delimiters);
        const char *escape = seed % 4 == 3 ? "\\" : "\"";
        bool has_comments = seed % 8 == 5;
        tb_buffer_printf(&self.file, "%sa%sb", seed % 3 ? "" : TB_UTF8_BOM, delimiter);
        for (int row = 0; row < 24; row++) {
            tb_value values[2];
            draw_pair(&self, values);
            for (size_t ends = 1 + (draw(&self.seed, 6) == 0); ends > 0; ends--)
                tb_buffer_printf(&self.file, "%s", PICK(&self, line_ends));
            if (has_comments && draw(&self.seed, 3) == 0)
                tb_buffer_printf(&self.file, "#%s\"open\n", delimiter);
            append_cell(&self, values[0], escape);
            tb_buffer_printf(&self.file, "%s", delimiter);
            append_cell(&self, values[1], escape);
        }
        path_text path = write_file(state, "data", tb_buffer_bytes(&self.file));
        /* A small limit makes the buffer, and the distance that a proof looks back, small too. */
        check_every_cut("read_csv",
                        SETTINGS({"path", path.text}, {"schema", "a STRING, b STRING"},
                                 {"delimiter", delimiter}, {"escape", escape},
                                 {"comment", has_comments ? "#" : ""},
                                 {"max_record_bytes", seed % 6 ? "64" : "100000"}),
                        tb_buffer_text(&self.rows));
        sample_deinit(&self);
    }
}

/* Such a file reads as rows whether or not it is entered inside quotes, so only going back to its
 * start can tell. */
static void test_escaped_line_endings_end_no_row_wherever_it_is_cut(void **state)
{
    for (uint64_t seed = 0; seed < SEEDS / 4; seed++) {
        sample self = {seed};
        tb_buffer_printf(&self.file, "a,b");
        for (int row = 0; row < 24; row++) {
            tb_value values[2];
            draw_pair(&self, values);
            for (int i = 0; i < 2; i++) {
                tb_buffer_printf(&self.file, "%s", i ? "," : PICK(&self, line_ends));
                for (const char *at = values[i].data; *at; at++)
                    tb_buffer_printf(&self.file, "%s%c", strchr(",\r\n\\", *at) ? "\\" : "", *at);
            }
        }
        path_text path = write_file(state, "data", tb_buffer_bytes(&self.file));
        check_every_cut("read_csv",
                        SETTINGS({"path", path.text},
                                 {"schema", "a STRING NOT NULL, b STRING NOT NULL"}, {"quote", ""},
                                 {"escape", "\\"}, {"skip_blank_rows", "false"}),
                        tb_buffer_text(&self.rows));
        sample_deinit(&self);
    }
}

static void test_csv_with_no_local_clue_falls_back_to_its_start(void **state)
{
    sample self = {0};
    tb_buffer_printf(&self.file, "a,b\n");
    for (int row = 0; row < 60; row++) {
        tb_buffer_printf(&self.file, "1,\"\n2,\"\n");
        expect_row(&self, &pair_type, (tb_value[]){tb_text("1"), tb_text("\n2,")});
    }
    path_text path = write_file(state, "data", tb_buffer_bytes(&self.file));
    check_every_cut(
        "read_csv",
        SETTINGS({"path", path.text}, {"schema", "a STRING, b STRING"}, {"max_record_bytes", "16"}),
        tb_buffer_text(&self.rows));
    sample_deinit(&self);
}

static void test_csv_tells_a_long_quoted_cell_from_the_rows_that_it_holds(void **state)
{
    sample self = {0};
    tb_buffer *inner = &self.values[0];
    for (int row = 0; row < 20; row++)
        tb_buffer_printf(inner, "x,y\n");
    tb_buffer_printf(&self.file, "a,b\n");
    for (int row = 0; row < 150; row++) {
        bool is_long = row % 50 == 49;
        tb_buffer_printf(&self.file, is_long ? "x,\"%s\"\n" : "x,%s\n",
                         is_long ? inner->data : "y");
        expect_row(&self, &pair_type,
                   (tb_value[]){tb_text("x"), tb_text(is_long ? inner->data : "y")});
    }
    path_text path = write_file(state, "data", tb_buffer_bytes(&self.file));
    check_every_cut(
        "read_csv",
        SETTINGS({"path", path.text}, {"max_record_bytes", "84"}, {"schema", "a STRING, b STRING"}),
        tb_buffer_text(&self.rows));
    sample_deinit(&self);
}

static void test_a_quoted_newline_is_not_a_row(void **state)
{
    path_text path = write_file(state, "data", tb_name_bytes("id,t\n1,\"a\n2,b\"\n3,c\n"));
    check_every_cut("read_csv", SETTINGS({"path", path.text}),
                    "{\"id\":1,\"t\":\"a\\n2,b\"}\n{\"id\":3,\"t\":\"c\"}\n");
}

static void test_packed_files_each_lose_their_mark_and_header(void **state)
{
    write_file(state, "a", tb_name_bytes(TB_UTF8_BOM "n\n1\n2\n3\n4\n5\n"));
    write_file(state, "b", tb_name_bytes(""));
    write_file(state, "c", tb_name_bytes(TB_UTF8_BOM "n\n1\n2\n3\n4\n5\n"));
#define FIVE "{\"n\":1}\n{\"n\":2}\n{\"n\":3}\n{\"n\":4}\n{\"n\":5}\n"
    check_every_cut("read_csv", SETTINGS({"path", *state}), FIVE FIVE);
}

static void test_lines_lose_their_endings_wherever_they_are_cut(void **state)
{
    path_text path = write_file(state, "data", tb_name_bytes("aa\r\nbb\r\ncc"));
    check_every_cut("read_text", SETTINGS({"path", path.text}),
                    "{\"line\":\"aa\"}\n{\"line\":\"bb\"}\n{\"line\":\"cc\"}\n");
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        static const char *const parts[] = {"x", " ", "é", "€", "\""};
        sample self = {seed};
        for (int row = 0; row < 20; row++) {
            tb_value line = draw_text(&self, self.values, parts, TB_COUNT(parts));
            /* After a CR, an empty line that ended in LF would be half of a CRLF. */
            tb_buffer_printf(&self.file, "%s%s", line.data,
                             line.size ? PICK(&self, line_ends) : "\r\n");
            expect_row(&self, &line_type, &line);
        }
        path = write_file(state, "data", tb_buffer_bytes(&self.file));
        check_every_cut("read_text", SETTINGS({"path", path.text}, {"max_record_bytes", "12"}),
                        tb_buffer_text(&self.rows));
        sample_deinit(&self);
    }
}

static void expect_records(sample *self, const char *delimiter)
{
    for (const char *at = tb_buffer_text(&self->file); *at;) {
        const char *end = strstr(at, delimiter);
        tb_value line = tb_blob(at, end ? (size_t)(end - at) : strlen(at));
        expect_row(self, &line_type, &line);
        at += line.size + (end ? strlen(delimiter) : 0);
    }
}

static void test_delimiters_that_overlap_themselves_are_counted_from_the_left(void **state)
{
    static const char *const delimiters[] = {"a", "aa", "aba", "abab", "aab", "aaa"};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        sample self = {seed};
        const char *delimiter = delimiters[seed % TB_COUNT(delimiters)];
        for (int i = 0; i < 100; i++)
            tb_buffer_append_byte(&self.file, draw(&self.seed, 3) ? 'a' : 'b');
        expect_records(&self, delimiter);
        path_text path = write_file(state, "data", tb_buffer_bytes(&self.file));
        check_every_cut("read_text", SETTINGS({"path", path.text}, {"delimiter", delimiter}),
                        tb_buffer_text(&self.rows));
        sample_deinit(&self);
    }
}

static void test_an_ending_or_half_a_delimiter_may_end_the_buffer(void **state)
{
    static const char *const cases[][2] = {{"\r\nbb\r\ncc", "\r\n"}, {"<ENxy<END>z", "<END>"}};
    for (size_t i = 0; i < 2 * 4; i++) {
        const char *delimiter = cases[i % 2][1];
        sample self = {0};
        tb_buffer_printf(&self.file, "%0*d%s", TB_CHUNK_BYTES - (int)i / 2, 0, cases[i % 2][0]);
        expect_records(&self, delimiter);
        path_text path = write_file(state, "data", tb_buffer_bytes(&self.file));
        check_cuts("read_text",
                   SETTINGS({"path", path.text}, {i % 2 ? "delimiter" : NULL, delimiter}),
                   tb_buffer_text(&self.rows), TB_CHUNK_BYTES - 4, TB_CHUNK_BYTES + 3);
        sample_deinit(&self);
    }
}

static void test_json_lines_and_arrays_give_each_object_once(void **state)
{
    for (uint64_t seed = 0; seed < SEEDS / 2; seed++) {
        sample self = {seed};
        bool is_array = seed % 4 == 0;
        for (int row = 0; row < 10; row++) {
            tb_value values[2];
            draw_pair(&self, values);
            tb_buffer_printf(&self.file, "%s", !is_array ? "" : row ? "," : "[");
            tb_print_json(&pair_type, tb_nested(values, 2), &self.file);
            tb_buffer_printf(&self.file, "%s", PICK(&self, line_ends));
        }
        tb_buffer_append(&self.file, "]", is_array);
        path_text path = write_file(state, "data", tb_buffer_bytes(&self.file));
        check_every_cut("read_json", SETTINGS({"path", path.text}, {"max_record_bytes", "90"}),
                        tb_buffer_text(&self.rows));
        sample_deinit(&self);
    }
}

static void draw_avro(sample *self, const char *codec)
{
    tb_error err;
    tb_avro_header header = {.sync = "0123456789abcde"};
    tb_buffer bytes = {0};
    assert_ok(tb_avro_codec_find(tb_name_bytes(codec), &header.codec, &err));
    assert_ok(tb_avro_schema_print(&pair_type, &bytes, &err));
    tb_avro_header_write(&header, tb_buffer_bytes(&bytes), &self->file);
    for (int64_t block = 0; block < 5; block++) {
        bytes.size = 0;
        for (int64_t row = 0; row < block; row++) {
            tb_value values[2];
            draw_pair(self, values);
            assert_ok(tb_avro_encode(&pair_type, tb_nested(values, 2), &bytes, &err));
        }
        assert_ok(tb_avro_block_write(&header, block, tb_buffer_bytes(&bytes), &self->file, &err));
    }
    tb_buffer_deinit(&bytes);
}

static void test_an_avro_block_goes_to_whoever_has_its_first_byte(void **state)
{
    static const char *const codecs[] = {"null", "deflate", "snappy", "zstandard"};
    for (uint64_t seed = 0; seed < TB_COUNT(codecs); seed++) {
        sample self = {seed};
        draw_avro(&self, codecs[seed]);
        path_text path = write_file(state, "data", tb_buffer_bytes(&self.file));
        check_every_cut("read_avro", SETTINGS({"path", path.text}), tb_buffer_text(&self.rows));
        sample_deinit(&self);
    }
}

static void append_member(const tb_codec *codec, const char *text, tb_buffer *file)
{
    tb_error err;
    void *stream = codec->open(true);
    assert_ok(tb_codec_compress(codec, stream, tb_name_bytes(text), true, file, &err));
    codec->close(stream, true);
}

static tb_status read_whole(const char *transform, const tb_setting *settings, tb_error *err)
{
    test_rig rig;
    tb_status status = rig_expand(&rig, transform, settings, NULL, NULL, err);
    if (status == TB_OK) {
        tb_value task;
        int64_t size = rig_plan(&rig, &task);
        status = rig_read(rig_start(&rig, "read"), task, (tb_range){0, size}, size, err);
    }
    rig_deinit(&rig);
    return status;
}

static void test_compressed_members_are_read_once_and_a_cut_one_fails_by_name(void **state)
{
    static const tb_codec *const codecs[] = {&tb_gzip, &tb_zstd, &tb_bzip2, &tb_lz4, &tb_xz};
    for (size_t i = 0; i < TB_COUNT(codecs); i++) {
        tb_buffer file = {0};
        append_member(codecs[i], "{\"n\":1}\n", &file);
        size_t first_size = file.size;
        append_member(codecs[i], "{\"n\":2}\n", &file);
        path_text path = write_file(state, "data", tb_buffer_bytes(&file));
        check_cuts("read_json", SETTINGS({"path", path.text}), "{\"n\":1}\n{\"n\":2}\n", 0, 12);

        char name[16];
        snprintf(name, sizeof name, "cut%s", codecs[i]->suffix);
        for (size_t size = 0; size < file.size; size += 1 + (size + 1 == first_size)) {
            tb_error err;
            path = write_file(state, name, tb_bytes_of(file.data, size));
            assert_fails(read_whole("read_text", SETTINGS({"path", path.text}), &err), name);
        }
        tb_buffer_deinit(&file);
    }
}

/* Under the sanitizers, so that any stray access fails. */
static void test_damaged_files_are_read_or_refused_by_name(void **state)
{
    static const char *const transforms[] = {"read_csv", "read_json", "read_avro"};
    static const char *const texts[] = {
        "Title\n\nid;\"a b\";when;x\r\n1;\"q\"\"\n\";31/01/2031 1:05 PM;1.234,5\r\n2;\xe9;3 Feb "
        "2031;(7)\r\n",
        "{\"a\":[1,2.5e3,null],\"b\":{\"c\":\"\\u00e9\\ud83d\\ude00\",\"d\":true}}\n{\"B\":{},"
        "\"a\":[]}\n"};
    static const char damage[] = "\"\\\n\r,;{}[]:0-. \x80\xff";
    for (uint64_t seed = 0; seed < 1500; seed++) {
        sample self = {seed};
        if (seed % 3 == 2)
            draw_avro(&self, "null");
        else
            tb_buffer_printf(&self.file, "%s", texts[seed % 3]);
        for (size_t i = draw(&self.seed, 4); i > 0; i--)
            self.file.data[draw(&self.seed, self.file.size)] = PICK(&self, damage);
        self.file.size -= seed % 5 ? 0 : draw(&self.seed, self.file.size);
        path_text path = write_file(state, "damaged", tb_buffer_bytes(&self.file));
        tb_error err;
        if (read_whole(transforms[seed % 3], SETTINGS({"path", path.text}), &err) != TB_OK)
            assert_non_null(strstr(err.message, "damaged"));
        sample_deinit(&self);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(test_csv_gives_the_same_rows_wherever_it_is_cut),
        folder_test(test_escaped_line_endings_end_no_row_wherever_it_is_cut),
        folder_test(test_csv_with_no_local_clue_falls_back_to_its_start),
        folder_test(test_csv_tells_a_long_quoted_cell_from_the_rows_that_it_holds),
        folder_test(test_a_quoted_newline_is_not_a_row),
        folder_test(test_packed_files_each_lose_their_mark_and_header),
        folder_test(test_lines_lose_their_endings_wherever_they_are_cut),
        folder_test(test_delimiters_that_overlap_themselves_are_counted_from_the_left),
        folder_test(test_an_ending_or_half_a_delimiter_may_end_the_buffer),
        folder_test(test_json_lines_and_arrays_give_each_object_once),
        folder_test(test_an_avro_block_goes_to_whoever_has_its_first_byte),
        folder_test(test_compressed_members_are_read_once_and_a_cut_one_fails_by_name),
        folder_test(test_damaged_files_are_read_or_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
