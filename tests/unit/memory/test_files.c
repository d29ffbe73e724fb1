/* Reading and writing files when an allocation fails. */
#include "job.h"

static void csv(void **state)
{
    (void)state;
    sweep_round_trip(PIPELINE(READ_SALES, "write_csv", "path=out/part", "compression=gzip"),
                     PIPELINE("read_csv", "path=out", SALES_TOTALS));
}

static void json(void **state)
{
    (void)state;
    sweep_round_trip(PIPELINE(READ_NESTED_SALES, "write_json", "path=out/part", "compression=zstd",
                              "partition_by=year"),
                     PIPELINE("read_json", "path=out", NESTED_SALES_TOTALS));
}

static void avro(void **state)
{
    (void)state;
    sweep_round_trip(PIPELINE(READ_NESTED_SALES, "write_avro", "path=out/part", "num_shards=1"),
                     PIPELINE("read_avro", "path=out", NESTED_SALES_TOTALS));
}

static void avro_resolved_against_a_readers_schema(void **state)
{
    (void)state;
    static const char schema[] =
        "schema={\"type\": \"record\", \"name\": \"R\", \"fields\": ["
        "{\"name\": \"count\", \"aliases\": [\"qty\"], \"type\": [\"null\", \"long\", \"string\"]},"
        "{\"name\": \"item\", \"type\": [\"null\", \"string\"]},"
        "{\"name\": \"late\", \"type\": {\"type\": \"array\", \"items\": \"int\"}, \"default\": "
        "[1]}]}";
    sweep_round_trip(PIPELINE(READ_SALES, "write_avro", "path=out/part", "num_shards=1"),
                     PIPELINE("read_avro", "path=out", schema, "select", "fields=item",
                              "fields=\"count\".member0 * late[1] AS qty", SALES_TOTALS));
}

static void json_in_several_files_under_other_spellings(void **state)
{
    (void)state;
    sweep_round_trip(PIPELINE(READ_SALES, "write_json", "path=out/part", "partition_by=shop"),
                     PIPELINE("read_json", "path=out", "schema=Item STRING, Qty BIGINT", "select",
                              "fields=Item AS item", "fields=Qty AS qty", SALES_TOTALS));
}

static void text_over_earlier_output(void **state)
{
    (void)state;
    sweep_job(&(job){
        .prepare = PIPELINE("read_text", "path=sales.csv", "write_text", "path=out/part"),
        .steps = PIPELINE("read_text", "path=sh*.csv", "encoding=latin1", "write_text",
                          "path=out/part", "overwrite=true"),
        .read_back = PIPELINE("read_text", "path=out", "aggregate", "fields=max(line) AS last"),
        .answer = "{\"last\":\"shop,city\"}\n",
    });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(csv),
        cmocka_unit_test(json),
        cmocka_unit_test(avro),
        cmocka_unit_test(avro_resolved_against_a_readers_schema),
        cmocka_unit_test(json_in_several_files_under_other_spellings),
        cmocka_unit_test(text_over_earlier_output),
    };
    return run_jobs(tests, NULL);
}
