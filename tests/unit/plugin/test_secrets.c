#include "unit.h"

#include "plugin/secrets.h"

enum {
    LARGE_BYTES = 1 << 20
};

static const char *hold(const char *value, tb_arena *arena)
{
    tb_error err;
    const char *handle;
    assert_ok(tb_secrets_hold(value, arena, &handle, &err));
    return handle;
}

static void hold_others(size_t size_bytes, const char *in_use, tb_arena *arena)
{
    static size_t serial;
    char *value = tb_arena_array(arena, LARGE_BYTES + 1, 1);
    memset(value, 'x', LARGE_BYTES);
    for (size_t held = 0; held < size_bytes; held += LARGE_BYTES) {
        tb_error err;
        const char *found;
        value[serial++] = 'y';
        hold(value, arena);
        if (in_use)
            assert_ok(tb_secrets_find(in_use, arena, &found, &err));
    }
}

static void only_secrets_that_go_unused_are_dropped(void **state)
{
    tb_error err;
    const char *value, *idle = hold("idle", *state), *used = hold("used", *state);
    hold_others(2 * (size_t)TB_SECRETS_GENERATION_BYTES + LARGE_BYTES, used, *state);
    assert_fails(tb_secrets_find(idle, *state, &value, &err), "dropped it for newer ones");
    assert_ok(tb_secrets_find(used, *state, &value, &err));
    assert_string_equal(value, "used");
}

static void an_export_holds_each_secret_that_is_named_once(void **state)
{
    tb_error err;
    const char *value, *first = hold("first", *state), *empty = hold("", *state);
    hold("not named", *state);
    tb_buffer message = {0}, exported = {0};
    tb_buffer_printf(&message, "%.30s %s,%s%s", first, first, first, empty);
    tb_secrets_export(tb_buffer_bytes(&message), &exported);
    assert_int_equal(exported.size, 2 * strlen(first) + sizeof "first" + sizeof "");

    hold_others(2 * (size_t)TB_SECRETS_GENERATION_BYTES + LARGE_BYTES, NULL, *state);
    assert_fails(tb_secrets_find(first, *state, &value, &err), "not in the pipeline");
    assert_ok(tb_secrets_import(tb_buffer_bytes(&exported), &err));
    assert_ok(tb_secrets_find(first, *state, &value, &err));
    assert_string_equal(value, "first");
    assert_ok(tb_secrets_find(empty, *state, &value, &err));
    assert_string_equal(value, "");
    tb_buffer_deinit(&message);
    tb_buffer_deinit(&exported);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        arena_test(only_secrets_that_go_unused_are_dropped),
        arena_test(an_export_holds_each_secret_that_is_named_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
