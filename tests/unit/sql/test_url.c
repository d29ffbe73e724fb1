#include "unit.h"

#include "database/database.h"

static void every_part_is_decoded(void **state)
{
    tb_error err;
    tb_sql_url url;
    assert_ok(tb_sql_url_parse(
        "jdbc:postgresql://m%65:p@ss:%2F%@[::1]:6543/my%20db?sslmode=require&a=", *state, &url,
        &err));
    assert_string_equal(url.user, "me");
    assert_string_equal(url.password, "p@ss:/%");
    assert_string_equal(url.host, "::1");
    assert_string_equal(url.port, "6543");
    assert_string_equal(url.database, "my db");
    assert_int_equal(url.setting_count, 2);
    assert_string_equal(url.setting_values[0], "require");

    assert_ok(tb_sql_url_parse("mysql://?password=x", *state, &url, &err));
    assert_true(!url.host && !url.port && !url.database && !url.setting_count);
    assert_string_equal(url.password, "x");
}

static void several_hosts_become_libpqs_lists(void **state)
{
    tb_error err;
    tb_sql_url url;
    assert_ok(tb_sql_url_parse("postgresql://me@a:1,[::1],%2Frun:3/db", *state, &url, &err));
    assert_string_equal(url.host, "a,::1,/run");
    assert_string_equal(url.port, "1,,3");
    assert_fails(tb_sql_url_parse("postgresql://a:1,b:x/db", *state, &url, &err), "not a number");
}

static void a_bad_url_is_never_quoted(void **state)
{
    (void)state;
    const char *urls[] = {"hunter2",
                          "hunter2://h",
                          "mysql://me:hunter2",
                          "mysql://me:a/hunter2@h",
                          "mysql://h?password=a@hunter2",
                          "mysql://h?hunter2",
                          "mysql://me:hunter2@a,b",
                          "sqlite://hunter2"};
    for (size_t i = 0; i < TB_COUNT(urls); i++) {
        tb_error err;
        tb_sql_database db = {0};
        assert_fails(tb_sql_init(&db, NULL, &(tb_sql_login){urls[i]}, (tb_bytes){0}, &err),
                     "option 'url'");
        assert_null(strstr(err.message, "hunter2"));
        tb_sql_deinit(&db);
    }
}

static void table_names_are_quoted_part_by_part(void **state)
{
    (void)state;
    tb_error err;
    tb_sql_table table;
    tb_sql_database db = {.driver = &tb_mysql_driver};
    assert_ok(tb_sql_table_parse(&db, "\"a.\"\"b\".c`d", &table, &err));
    assert_string_equal(table.quoted, "`a.\"b`.`c``d`");
    assert_fails(tb_sql_table_parse(&db, "a.b.c", &table, &err), "not NAME or SCHEMA.NAME");
    assert_fails(tb_sql_table_parse(&db, "a.", &table, &err), "not NAME or SCHEMA.NAME");
    tb_sql_deinit(&db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(every_part_is_decoded),
        arena_test(several_hosts_become_libpqs_lists),
        cmocka_unit_test(a_bad_url_is_never_quoted),
        cmocka_unit_test(table_names_are_quoted_part_by_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
