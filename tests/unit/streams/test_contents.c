#include "unit.h"

#include "streams/contents.h"

/* Single quotes stand for JSON's double ones. */
static json_t *parse(const char *text)
{
    char json[256];
    snprintf(json, sizeof json, "%s", text);
    for (char *at = json; (at = strchr(at, '\''));)
        *at = '"';
    json_t *parsed = json_loads(json, 0, NULL);
    assert_non_null(parsed);
    return parsed;
}

static tb_status compare(const char *now, const char *before, const char *id, tb_overlap *out,
                         tb_error *err)
{
    json_auto_t *contents = parse(now), *stored = parse(before);
    return tb_contents_compare(contents, stored, id, out, err);
}

/* Offsets 10 to 19 of one partition, after an earlier commit of 0 to 4. */
#define STORED \
    "{'rows':3, 'digest':7, 'spans':{'t/0':[10,20,10,500]}, 'earlier':{'t/0':[0,5,0,100]}}"

static void offsets_decide_what_is_new(void **state)
{
    (void)state;
    const struct {
        const char *contents;
        tb_overlap overlap;
    } cases[] = {
        {"{'rows':9, 'spans':{'t/0':[10,20,10,500]}}", TB_OVERLAP_REPLAY},
        {"{'rows':1, 'spans':{'t/0':[3,12,3,400]}}", TB_OVERLAP_REPLAY},
        {"{'rows':3, 'digest':7, 'spans':{'t/0':[20,22,20,500]}}", TB_OVERLAP_NONE},
        {"{'rows':3, 'digest':7, 'spans':{'t/1':[10,20,10,500]}}", TB_OVERLAP_NONE},
        {"{'rows':4, 'spans':{'t/0':[10,21,10,500]}}", TB_OVERLAP_SUPERSET},
        {"{'rows':4, 'spans':{'t/0':[10,20,10,500], 't/1':[0,1,0,9]}}", TB_OVERLAP_SUPERSET},
    };
    for (size_t i = 0; i < TB_COUNT(cases); i++) {
        tb_error err;
        tb_overlap overlap;
        assert_ok(compare(cases[i].contents, STORED, "mine", &overlap, &err));
        assert_int_equal(overlap, cases[i].overlap);
    }
}

static void rows_that_are_partly_written_are_refused(void **state)
{
    (void)state;
    const char *const cases[] = {
        "{'rows':4, 'spans':{'t/0':[15,25,15,500]}}",
        "{'rows':4, 'spans':{'t/0':[0,25,0,500]}}",
        "{'rows':4, 'spans':{'t/0':[11,12,11,900]}}", /* The topic was created anew. */
        "{'rows':3, 'digest':8}",
    };
    tb_error err;
    tb_overlap overlap;
    for (size_t i = 0; i < TB_COUNT(cases); i++)
        assert_fails(compare(cases[i], STORED, "mine", &overlap, &err), "written before, with 3");
    assert_fails(compare("{'rows':3}", "{'version':2}", "mine", &overlap, &err), "newer release");
}

static void a_topic_that_was_created_anew_does_not_replace_the_old_ones_rows(void **state)
{
    (void)state;
    tb_error err;
    tb_overlap overlap;
    assert_fails(compare("{'rows':9, 'spans':{'t/0':[0,9,700,800]}}",
                         "{'rows':3, 'spans':{'t/0':[0,3,100,200]}}", "mine", &overlap, &err),
                 "written before, with 3");
}

static void a_window_written_by_1_0_0_is_known_by_its_count(void **state)
{
    (void)state;
    tb_error err;
    tb_overlap overlap;
    assert_ok(compare(STORED, "{'rows':3}", "mine", &overlap, &err));
    assert_int_equal(overlap, TB_OVERLAP_REPLAY);
    assert_fails(compare(STORED, "{'rows':2}", "mine", &overlap, &err), "now has 3");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_decide_what_is_new),
        cmocka_unit_test(rows_that_are_partly_written_are_refused),
        cmocka_unit_test(a_topic_that_was_created_anew_does_not_replace_the_old_ones_rows),
        cmocka_unit_test(a_window_written_by_1_0_0_is_known_by_its_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
