/* Parquet, Delta and Arrow IPC when an allocation fails. Arrow's own allocations never do. */
#include "job.h"

static void parquet(void **state)
{
    (void)state;
    sweep_round_trip(PIPELINE(READ_NESTED_SALES, "write_parquet", "path=out/part"),
                     PIPELINE("read_parquet", "path=out", "filter=shop > 0", NESTED_SALES_TOTALS));
}

static void delta(void **state)
{
    (void)state;
    sweep_round_trip(
        PIPELINE(READ_NESTED_SALES, "write_delta", "path=out", "partition_by=year"),
        PIPELINE("read_delta", "path=out", "filter=shop > 0 AND year = 2031", NESTED_SALES_TOTALS));
}

static void delta_overwrite_with_a_checkpoint(void **state)
{
    (void)state;
    sweep_job(&(job){
        .prepare = PIPELINE(READ_SALES, "filter", "keep=shop = 2", "write_delta", "path=out",
                            "table_properties=delta.checkpointInterval=1"),
        .steps = PIPELINE(READ_SALES, "write_delta", "path=out", "mode=overwrite"),
        .read_back = PIPELINE("read_delta", "path=out", SALES_TOTALS),
        .answer = SALES_ANSWER,
    });
}

static void delta_maintenance_loses_no_row(void **state)
{
    (void)state;
    job spec = {
        .prepare = PIPELINE(READ_SALES, "write_delta", "path=out", "num_shards=2"),
        .steps = PIPELINE("delta_compact", "path=out"),
        .read_back = PIPELINE("read_delta", "path=out", SALES_TOTALS),
        .answer = SALES_ANSWER,
    };
    sweep_job(&spec);
    spec.steps = PIPELINE("delta_vacuum", "path=out", "dry_run=false", "retention_hours=0",
                          "allow_short_retention=true");
    sweep_job(&spec);
}

static void arrow_batches(void **state)
{
    (void)state;
    sweep_job(&(job){
        .steps = PIPELINE(READ_SALES, "select", "fields=item", "fields=qty", "to_arrow",
                          "timestamp_field=at", "from_arrow", "schema=qty INT, item STRING",
                          "timestamp_field=at", SALES_TOTALS),
        .answer = SALES_ANSWER,
    });
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(parquet), cmocka_unit_test(delta),
                                       cmocka_unit_test(arrow_batches),
                                       cmocka_unit_test(delta_overwrite_with_a_checkpoint),
                                       cmocka_unit_test(delta_maintenance_loses_no_row)};
    return run_jobs(tests, &tiebeam_plugin);
}
