/* A commit is killed at each of its changes to the file system in turn, and then tried again. */
#include <unistd.h>

#include "files/sink/position.h"
#include "files/storage/match.h"
#include "files/values/names.h"
#include "rig.h"

/* How many more changes succeed. After that the process counts as dead, and all fail. */
static int changes_left = INT32_MAX;

#define OR_DIE(call) (changes_left-- > 0 ? (call) : tb_error_set(err, TB_IO, "killed"))

static tb_status mortal_create(void *self, const char *path, void **file, tb_error *err)
{
    return OR_DIE(tb_local_file_system.create(self, path, file, err));
}

static tb_status mortal_append(void *file, tb_bytes data, tb_error *err)
{
    return OR_DIE(tb_local_file_system.append(file, data, err));
}

static tb_status mortal_remove(void *self, const char *path, tb_error *err)
{
    return OR_DIE(tb_local_file_system.remove(self, path, err));
}

/* Two changes, as on an object store: dying between the copy and the delete leaves both names. */
static tb_status mortal_rename(void *self, const char *from, const char *to, bool replace,
                               tb_error *err)
{
    TB_TRY(OR_DIE(tb_local_file_system.rename(self, from, to, replace, err)));
    if (changes_left-- > 0)
        return TB_OK;
    assert_int_equal(link(to + tb_path_scheme_size(to), from + tb_path_scheme_size(from)), 0);
    return tb_error_set(err, TB_IO, "killed");
}

static tb_status skip_sync(void *file, tb_error *err)
{
    (void)file, (void)err;
    return TB_OK;
}

static tb_file_system mortal;
static const tb_extension extensions[] = {{TB_FILE_SYSTEM, "mortal", &mortal}, {NULL}};
static const tb_plugin plugin = {sizeof plugin, TB_ABI_VERSION, "test", NULL, extensions};

typedef struct job {
    test_rig rig;
    tb_value receipts[4];
    tb_value group[2];
} job;

static tb_value receipt_of(rig_step *step, tb_value element)
{
    tb_error err;
    assert_ok(rig_process(step, element, &err));
    assert_int_equal(step->emitted.size, sizeof(tb_value));
    return ((const tb_value *)step->emitted.data)->items[1];
}

static tb_value write_shard(job *self, const char *text)
{
    tb_value value = tb_text(text);
    tb_value row = tb_nested(&value, 1);
    tb_value fields[] = {tb_nested(&row, 1), tb_integer(TB_NO_POSITION)};
    tb_value block = tb_nested(fields, TB_COUNT(fields));
    tb_value group[] = {tb_text("0/"), tb_nested(&block, 1)};
    return receipt_of(rig_start(&self->rig, "write_shard"), tb_nested(group, 2));
}

/* Writes two files' worth of rows for three shards, and a third whose bundle the runner discards.
 */
static void prepare(job *self, const char *folder, const char *stem, const char *overwrite)
{
    char path[300];
    snprintf(path, sizeof path, "mortal://%s/%s", folder, stem);
    const tb_setting settings[] = {
        {"path", path}, {"num_shards", "3"}, {"overwrite", overwrite}, {NULL}};
    tb_error err;
    changes_left = INT32_MAX;
    assert_ok(rig_expand(&self->rig, "write_csv", settings, "t STRING", &plugin, &err));
    self->receipts[0] = receipt_of(rig_start(&self->rig, "begin"), tb_text(""));
    write_shard(self, "discarded");
    self->receipts[1] = write_shard(self, "new");
    self->receipts[2] = write_shard(self, "new");
    self->group[0] = tb_text("all");
    self->group[1] = tb_nested(self->receipts, 3);
}

static tb_status commit(job *self, int changes, tb_error *err)
{
    changes_left = changes;
    return rig_process(rig_start(&self->rig, "commit"), tb_nested(self->group, 2), err);
}

/* Counts the entries of a folder whose names begin with `prefix`, and adds up their sizes. */
static size_t count_named(const char *folder, const char *prefix, int64_t *bytes)
{
    tb_scope scope;
    tb_scope_init(&scope, NULL);
    const tb_volume local = {tb_local_file_system, &scope.host};
    tb_file_list entries = {0};
    tb_error err;
    assert_ok(tb_volume_list(&local, folder, &entries, &err));
    size_t count = 0;
    *bytes = 0;
    for (size_t i = 0; i < entries.count; i++) {
        bool matches = strncmp(entries.items[i].name, prefix, strlen(prefix)) == 0;
        count += matches;
        *bytes += matches ? entries.items[i].info.size : 0;
    }
    tb_file_list_deinit(&entries);
    tb_scope_deinit(&scope);
    return count;
}

static void assert_new_output(const char *folder, const char *stem)
{
    int64_t bytes;
    assert_int_equal(count_named(folder, stem, &bytes), 3);
    assert_int_equal(bytes, sizeof "t\nnew\nt\nnew\nt\n" - 1);
    assert_int_equal(count_named(folder, "_SUCCESS", &bytes), 1);
}

static void kill_at_each_change(bool overwrites)
{
    bool has_died = true;
    int changes = 0;
    for (; has_died; changes++) {
        void *folder;
        if (folder_setup(&folder) != 0)
            stop_test("cannot make a folder");
        if (overwrites) {
            write_file(&folder, "part-00000-of-00001.csv", tb_name_bytes("t\nolder\n"));
            write_file(&folder, "_SUCCESS", tb_name_bytes(""));
        }
        job self;
        tb_error err;
        int64_t bytes;
        prepare(&self, folder, "part", overwrites ? "true" : "false");
        assert_int_equal(count_named(folder, "part", &bytes), overwrites);

        (void)commit(&self, changes, &err);
        has_died = changes_left < 0;
        /* A marker means one whole output: the old or the new. */
        if (count_named(folder, "_SUCCESS", &bytes) && bytes > 0)
            assert_new_output(folder, "part");
        else if (count_named(folder, "_SUCCESS", &bytes))
            assert_true(count_named(folder, "part", &bytes) == 1 && bytes == 8);

        assert_ok(commit(&self, INT32_MAX, &err));
        assert_new_output(folder, "part");
        assert_int_equal(count_named(folder, "", &bytes), 4);
        rig_deinit(&self.rig);
        folder_teardown(&folder);
    }
    assert_true(changes > 8);
}

static void test_a_commit_that_dies_anywhere_is_finished_by_the_next_try(void **state)
{
    (void)state;
    kill_at_each_change(false);
}

static void test_an_overwrite_that_dies_anywhere_never_marks_a_mixture(void **state)
{
    (void)state;
    kill_at_each_change(true);
}

static void test_output_that_appears_while_the_job_runs_is_kept(void **state)
{
    job self;
    tb_error err;
    int64_t bytes;
    prepare(&self, *state, "part", "false");
    write_file(state, "part-00000-of-00003.csv", tb_name_bytes("t\nold\n"));
    for (int try = 0; try < 2; try++)
        assert_fails(commit(&self, INT32_MAX, &err), "already exists; set `overwrite`");
    assert_int_equal(count_named(*state, "part", &bytes), 1);
    rig_deinit(&self.rig);
}

static void test_a_retry_never_takes_anothers_file_of_the_same_size_for_its_own(void **state)
{
    job self;
    tb_error err;
    prepare(&self, *state, "part", "false");
    /* Just enough to take the lease and leave the note of intent. */
    assert_fails(commit(&self, 4, &err), "killed");
    write_file(state, "part-00000-of-00003.csv", tb_name_bytes("t\nold\n"));
    assert_fails(commit(&self, INT32_MAX, &err), "File exists");
    rig_deinit(&self.rig);
}

static void test_two_sinks_in_one_bundle_and_folder_both_commit(void **state)
{
    job jobs[2];
    tb_error err;
    prepare(&jobs[0], *state, "good", "false");
    prepare(&jobs[1], *state, "bad", "false");
    for (int i = 0; i < 2; i++) {
        assert_ok(commit(&jobs[i], INT32_MAX, &err));
        rig_deinit(&jobs[i].rig);
    }
    assert_new_output(*state, "good");
    assert_new_output(*state, "bad");
}

static void test_a_finished_commit_may_run_again_after_another_in_its_folder(void **state)
{
    /* With Begin's receipt alone, a commit has no rows. */
    for (int i = 0; i < 4; i++) {
        const char *overwrite = i % 2 ? "true" : "false";
        size_t receipt_count = i < 2 ? 3 : 1;
        const char stems[2][3] = {{'a', (char)('0' + i)}, {'b', (char)('0' + i)}};
        job jobs[2];
        tb_error err;
        int64_t bytes;
        for (int j = 0; j < 2; j++)
            prepare(&jobs[j], *state, stems[j], overwrite);
        jobs[0].group[1] = tb_nested(jobs[0].receipts, receipt_count);
        for (int turn = 0; turn < 4; turn++)
            assert_ok(commit(&jobs[turn % 2], INT32_MAX, &err));
        assert_int_equal(count_named(*state, stems[0], &bytes), 3);
        assert_int_equal(bytes, 3 * strlen("t\n") + (receipt_count - 1) * strlen("new\n"));
        assert_new_output(*state, stems[1]);
        assert_int_equal(count_named(*state, ".", &bytes), 0);
        for (int j = 0; j < 2; j++)
            rig_deinit(&jobs[j].rig);
    }
}

static void test_lost_temporaries_leave_earlier_output_whole_and_never_pass_for_it(void **state)
{
    job jobs[2];
    tb_error err;
    for (int i = 0; i < 2; i++)
        prepare(&jobs[i], *state, "part", "true");
    jobs[1].receipts[1] = write_shard(&jobs[1], "NEW");
    /* This takes the other job's temporary files with it. */
    assert_ok(commit(&jobs[0], INT32_MAX, &err));
    for (int try = 0; try < 2; try++)
        assert_fails(commit(&jobs[1], INT32_MAX, &err), "is missing");
    assert_new_output(*state, "part");
    for (int i = 0; i < 2; i++)
        rig_deinit(&jobs[i].rig);
}

int main(void)
{
    mortal = tb_local_file_system;
    mortal.create = mortal_create;
    mortal.append = mortal_append;
    mortal.finish = skip_sync;
    mortal.rename = mortal_rename;
    mortal.remove = mortal_remove;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_commit_that_dies_anywhere_is_finished_by_the_next_try),
        cmocka_unit_test(test_an_overwrite_that_dies_anywhere_never_marks_a_mixture),
        folder_test(test_output_that_appears_while_the_job_runs_is_kept),
        folder_test(test_a_retry_never_takes_anothers_file_of_the_same_size_for_its_own),
        folder_test(test_two_sinks_in_one_bundle_and_folder_both_commit),
        folder_test(test_a_finished_commit_may_run_again_after_another_in_its_folder),
        folder_test(test_lost_temporaries_leave_earlier_output_whole_and_never_pass_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
