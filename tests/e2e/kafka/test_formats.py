"""Records that another client wrote, and records that it reads."""

import datetime
import decimal
import io
import json

import fastavro
import pytest

import tiebeam
from e2e.kafka.helpers import preview, read, refusal, write
from support import typed_rows

ALL = {"ending_offsets": "latest"}
FRAME = b"\0\0\0\x01\x02"
OTHER_FRAME = b"\0\0\0\x01\x03"
FRAMED = {"framing": "confluent", "schema_id": 258}
PRICE = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
MILLIS = {"type": "long", "logicalType": "timestamp-millis"}
AVRO = {
    "type": "record",
    "name": "Order",
    "fields": [
        {"name": "id", "type": "int"},
        {"name": "note", "type": ["string", "null"]},
        {"name": "state", "type": {"type": "enum", "name": "State", "symbols": ["NEW", "PAID"]}},
        {"name": "at", "type": MILLIS},
        {"name": "price", "type": PRICE},
        {"name": "tags", "type": {"type": "map", "values": {"type": "array", "items": "double"}}},
    ],
}
ORDER = {
    "id": 7,
    "note": None,
    "state": "PAID",
    "at": datetime.datetime(2031, 2, 3, 4, 5, 6, 7000, datetime.UTC),
    "price": decimal.Decimal("-12.50"),
    "tags": {"a": [1.5]},
}


def avro_bytes(record, schema=AVRO):
    output = io.BytesIO()
    fastavro.schemaless_writer(output, schema, record)
    return output.getvalue()


def avro_record(**types):
    fields = [{"name": name, "type": avro_type} for name, avro_type in types.items()]
    return {"type": "record", "name": "Row", "fields": fields}


@pytest.mark.portable
@pytest.mark.full("prism", "flink")
def test_null_and_empty_stay_distinct(runner, witness):
    pairs = [(None, b"a"), (b"", b"b"), (b"k", None), (b"e", b"")]
    source = witness.topic([{"key": key, "value": value} for key, value in pairs])
    copy = witness.topic()

    summary = runner.run(lambda p: p | read(witness, source, **ALL) | write(witness, copy))

    assert summary.rows == [(copy, 4)]
    assert [(record.key(), record.value()) for record in witness.records(copy)] == pairs
    assert set(runner.run(lambda p: p | read(witness, copy, **ALL)).rows) == set(pairs)


def test_metadata_is_read_and_written(runner, witness):
    headers = [("h", b"1"), ("h", b""), ("none", None)]
    record = {"key": "k", "value": "v", "headers": headers, "partition": 1, "timestamp": 1500}
    source, copy = witness.topic([record], 2), witness.topic()
    metadata = ["headers", "topic", "partition", "offset", "timestamp"]

    def build(pipeline):
        rows = pipeline | read(witness, source, format="string", metadata=metadata, **ALL)
        rows | write(witness, copy, timestamp_field="timestamp")
        return rows

    [row] = runner.run(build).rows

    as_rows = [{"key": key, "value": value} for key, value in headers]
    assert row[:6] == ("k", "v", as_rows, source, 1, 0)
    assert row[6].micros == 1_500_000
    [written] = witness.records(copy)
    assert (written.key(), written.value(), written.headers()) == (b"k", b"v", headers)
    assert written.timestamp()[1] == 1500


def test_keys_go_where_javas_producer_puts_them(runner, witness):
    topic = witness.topic(partitions=6)
    rows = [("k1", "x"), ("k3", "y")]
    runner.run(lambda p: typed_rows(p, {"key": str, "text": str}, rows) | write(witness, topic))
    assert {r.key(): r.partition() for r in witness.records(topic)} == {b"k1": 5, b"k3": 4}


def test_json_both_ways(runner, witness):
    values = ['{"id": 1, "tags": ["é"], "other": 0}', None, ' {"id": 2} ']
    source = witness.topic([{"key": "k", "value": value} for value in values])
    copy = witness.topic()
    options = {"format": "json", "schema": "id BIGINT, tags ARRAY<STRING>", **ALL}

    runner.run(
        lambda p: (
            p
            | read(witness, source, **options)
            | write(witness, copy, format="json", key_field="id")
        )
    )

    assert [(record.key(), json.loads(record.value())) for record in witness.records(copy)] == [
        (b"1", {"id": 1, "tags": ["é"]}),
        (None, {"id": None, "tags": None}),
        (b"2", {"id": 2, "tags": None}),
    ]
    keyed = {"metadata": "key", "key_format": "string", "skip_tombstones": "true"}
    rows = preview(witness.address, topics=source, **keyed, **options)
    assert rows == [(1, ["é"], "k"), (2, None, "k")]


def test_framed_avro_both_ways(runner, witness):
    source, copy = witness.topic([FRAME + avro_bytes(ORDER)]), witness.topic()
    options = {"format": "avro", "schema": json.dumps(AVRO), **FRAMED}
    reordered = tiebeam.Select(["tags", "price", "at", "state", "CAST(id AS BIGINT) AS id"])

    runner.run(
        lambda p: (
            p
            | read(witness, source, **options, **ALL)
            | reordered
            | write(witness, copy, **options)
        )
    )

    assert [record.value() for record in witness.records(copy)] == [FRAME + avro_bytes(ORDER)]
    [row] = preview(witness.address, topics=source, **options)
    assert row == (7, None, "PAID", "2031-02-03 04:05:06.007", -12.5, {"a": [1.5]})
    other_id = refusal(witness.address, topics=source, **options | {"schema_id": 3})
    assert "offset 0: the value has schema id 258, not 3" in other_id


def test_avro_of_another_schema_is_never_read_as_ours(runner, witness):
    ours, theirs = avro_record(qty="int", price="int"), avro_record(price="int", qty="int")
    sale = {"qty": 2, "price": 500}
    foreign = OTHER_FRAME + avro_bytes(sale, theirs)
    topic = witness.topic([foreign, FRAME + avro_bytes(sale, ours)])
    options = {"format": "avro", "schema": json.dumps(ours), "framing": "confluent", **ALL}

    assert "needs 'schema_id'" in refusal(witness.address, topics=topic, **options)
    source = read(witness, topic, schema_id=258, error_handling={"output": "bad"}, **options)
    rows = runner.run(lambda p: p | source).rows
    assert rows["output"] == [(2, 500)]
    assert [failed["value"] for _, failed, _ in rows["bad"]] == [foreign]


def test_framed_json_of_any_schema_is_read_by_name(witness):
    values = [OTHER_FRAME + b'{"price": 500, "qty": 2}', FRAME + b'{"qty": 2, "price": 500}']
    options = {"topics": witness.topic(values), "format": "json", "schema": "qty INT, price INT"}
    assert preview(witness.address, framing="confluent", **options) == [(2, 500)] * 2
    assert "schema id 259, not 258" in refusal(witness.address, **FRAMED, **options)


@pytest.mark.parametrize(
    ("avro_type", "sql_type", "exact", "stored", "inexact"),
    [
        ("float", "DOUBLE", "16777216", 16777216, "16777217.0"),
        (MILLIS, "TIMESTAMP", "2031-02-03 04:05:06.007", ORDER["at"], "2031-02-03 04:05:06.0071"),
    ],
)
def test_avro_rounds_nothing(runner, witness, avro_type, sql_type, exact, stored, inexact):
    topic, schema = witness.topic(), avro_record(x=avro_type)

    def send(text):
        runner.run(
            lambda p: (
                typed_rows(p, {"text": str}, [(text,)])
                | tiebeam.Select([f"CAST(text AS {sql_type}) AS x"])
                | write(witness, topic, format="avro", schema=json.dumps(schema))
            )
        )

    send(exact)
    with pytest.raises(Exception, match=f"field 'x': {inexact} would be rounded"):
        send(inexact)
    assert [r.value() for r in witness.records(topic)] == [avro_bytes({"x": stored}, schema)]


def test_avro_with_no_schema_follows_the_rows(runner, witness):
    topic = witness.topic()
    fields = {"id": int, "name": str | None}
    runner.run(lambda p: typed_rows(p, fields, [(1, "a")]) | write(witness, topic, format="avro"))
    schema = avro_record(id="long", name=["null", "string"])
    [record] = witness.records(topic)
    assert fastavro.schemaless_reader(io.BytesIO(record.value()), schema) == {"id": 1, "name": "a"}


def test_bad_records_fail_the_job_or_go_to_their_own_output(runner, witness):
    bad = [b'{"id": "x"}', b"[1]", b'{"id": 1} 2', b"\xff", b"", None]
    topic = witness.topic([b'{"id": 1}', *({"value": value} for value in bad)])
    options = {"format": "json", "schema": "id BIGINT NOT NULL", **ALL}

    assert f"'{topic}', partition 0, offset 1" in refusal(witness.address, topics=topic, **options)
    assert "offset 4: the value is not UTF-8" in refusal(
        witness.address, topics=topic, format="string"
    )
    rows = runner.run(
        lambda p: p | read(witness, topic, error_handling={"output": "bad"}, **options)
    ).rows
    assert rows["output"] == [(1,)]
    assert [failed["value"] for _, failed, _ in sorted(rows["bad"], key=lambda r: r[2])] == bad


@pytest.mark.parametrize(
    ("size", "config"), [(1_020_000, {}), (5_000_000, {"max.message.bytes": 6_000_000})]
)
def test_any_record_that_the_topic_takes_is_copied(runner, witness, size, config):
    source, copy = witness.topic(config=config), witness.topic(config=config)
    values = [b"s" * 100_000, b"L" * size, b"t" * 100_000]
    producer = witness.producer(**{"message.max.bytes": 2 * size})
    for value in values:
        producer.produce(source, value)
    assert producer.flush(60) == 0

    runner.run(lambda p: p | read(witness, source, **ALL) | write(witness, copy))

    assert sorted(record.value() for record in witness.records(copy)) == sorted(values)


def test_json_has_standard_spellings_and_counts_from_1970(witness):
    values = [b'{"n": "12", "at": 1927584000123}', b'{"n": "(9)"}', b'{"n": "1,5"}']
    options = {"topics": witness.topic(values), "format": "json", "schema": "n INT, at TIMESTAMP"}
    assert "`timestamp_unit`" in refusal(witness.address, **options)
    options |= {"timestamp_unit": "milliseconds", "error_handling": "bad"}
    assert preview(witness.address, max_bad_rows=2, **options) == [(12, "2031-01-31 00:00:00.123")]
    assert "`max_bad_rows` (1)" in refusal(witness.address, max_bad_rows=1, **options)
    assert "`max_bad_bytes` (20)" in refusal(witness.address, max_bad_bytes=20, **options)


def test_a_json_field_is_not_filled_by_its_twin(witness):
    topic = witness.topic([b'{"_id": "m1"}', b'{"_id": "m2", "id": "x"}'])
    options = {"topics": topic, "format": "json", "error_handling": "bad"}
    message = refusal(witness.address, schema="id STRING", **options)
    assert "'_id' would be read as 'id'" in message
    found = preview(witness.address, schema='"_id" STRING, id STRING', **options)
    assert found == [("m1", None), ("m2", "x")]


def test_an_empty_input_has_a_summary(runner, witness):
    topic = witness.topic()
    outcome = runner.run(lambda p: p | read(witness, topic, **ALL) | write(witness, topic))
    assert outcome.rows == [(topic, 0)]


def test_avro_times_keep_their_unit_both_ways(runner, witness):
    schema = avro_record(
        at={"type": "long", "logicalType": "timestamp-nanos"},
        millis=["null", {"type": "int", "logicalType": "time-millis"}],
        micros={"type": "long", "logicalType": "time-micros"},
        span={"type": "fixed", "name": "Span", "size": 12, "logicalType": "duration"},
    )
    record = {"at": -1, "millis": 1500, "micros": 1, "span": b"\1\0\0\0\2\0\0\0\3\0\0\0"}
    message = avro_bytes(record, schema)
    source, copy = witness.topic([{"value": message}]), witness.topic()
    options = {"format": "avro", "schema": json.dumps(schema)}

    def build(pipeline):
        rows = pipeline | read(witness, source, **options, **ALL)
        rows | write(witness, copy, **options)
        return rows

    assert runner.run(build).rows == [
        ("1969-12-31 23:59:59.999999999", "00:00:01.5", "00:00:00.000001", "P1M2DT0.003S")
    ]
    assert [record.value() for record in witness.records(copy)] == [message]
