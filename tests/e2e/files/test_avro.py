"""Avro files that fastavro wrote."""

import datetime
import decimal
import gzip
import io

import fastavro
import pytest

from e2e.files.helpers import assert_mentions, read, refusal, write


def record(name="R", /, **types):
    fields = [{"name": field, "type": type} for field, type in types.items()]
    return {"type": "record", "name": name, "fields": fields}


def avro(schema, records, **options):
    out = io.BytesIO()
    fastavro.writer(out, schema, records, **options)
    return out.getvalue()


def logical(type, name, **more):
    return dict(type=type, logicalType=name, **more)


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "bzip2", "xz", "zstandard"])
def test_each_codec_is_read_across_splits_and_a_cut_file_fails(tmp_path, codec):
    rows = [{"n": n} for n in range(2000)]
    content = avro(record(n="long"), rows, codec=codec, sync_interval=200)
    assert read("read_avro", write(tmp_path / "a", content), bundle_size_bytes=333) == rows
    message = refusal("read_avro", write(tmp_path / "cut.avro", content[:-20]))
    assert_mentions(message, "cut.avro", "truncated")


def test_a_file_compressed_as_a_whole(tmp_path):
    content = gzip.compress(avro(record(n="int"), [{"n": 1}]))
    assert read("read_avro", write(tmp_path / "a", content), bundle_size_bytes=9) == [{"n": 1}]


def test_milliseconds_on_both_sides_of_the_epoch(tmp_path):
    content = avro(record(t=logical("long", "timestamp-millis")), [{"t": 1500}, {"t": -1}])
    times = [row["t"] for row in read("read_avro", write(tmp_path / "a", content))]
    assert times == ["1970-01-01 00:00:01.5", "1969-12-31 23:59:59.999"]


def test_every_kind_of_type(tmp_path):
    schema = record(
        real="float",
        raw={"type": "fixed", "name": "a.Two", "size": 2},
        again=["null", "a.Two"],
        suit={"type": "enum", "name": "Suit", "symbols": ["HEART", "CLUB"]},
        day=logical("int", "date"),
        price=logical("bytes", "decimal", precision=5, scale=2),
        wide=["int", "long", "null"],
        either=["string", "boolean"],
        lists={"type": "map", "values": {"type": "array", "items": record("Inner", _x="double")}},
    )
    row = {
        "real": 0.5,
        "raw": b"hi",
        "again": None,
        "suit": "CLUB",
        "day": datetime.date(1969, 1, 2),
    }
    row |= {
        "price": decimal.Decimal("-1.29"),
        "wide": 2**40,
        "either": True,
        "lists": {"k": [{"_x": 1}]},
    }
    assert read("read_avro", write(tmp_path / "a", avro(schema, [row]))) == [
        row
        | {"raw": "aGk=", "day": "1969-01-02", "price": -1.29, "lists": {"k": [{"x": 1.0}]}}
        | {"either": {"member0": None, "member1": True}}
    ]


def test_files_whose_schema_grew_are_read_together(tmp_path):
    write(tmp_path / "1", avro(record(a="int"), [{"a": 1}]))
    write(tmp_path / "2", avro(record(b="string", a="long"), [{"a": 2**40, "b": "x"}]))
    assert read("read_avro", tmp_path) == [{"a": 1, "b": None}, {"a": 2**40, "b": "x"}]
    options = {"schema": "a INT", "error_handling": "bad"}
    assert read("read_avro", tmp_path, **options) == [{"a": 1}]
    (bad,) = read("read_avro", tmp_path, output="bad", **options)
    assert_mentions(bad["error_message"], "column 'a'", f"{2**40} does not fit an INT")
    assert_mentions(refusal("read_avro", tmp_path, schema="a DATE"), "field 'a'", "cannot be read")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (avro(record(next=["null", "R"]), []), "contains itself"),
        (avro(record(s="bytes"), [{"s": bytes(5000)}], codec="deflate"), "`max_record_bytes`"),
        (b"a,b\n", "not an Avro file"),
        (b"", "truncated"),
    ],
    ids=["recursive", "large block", "text", "empty"],
)
def test_what_cannot_be_read_is_refused_by_name(tmp_path, content, cause):
    path = write(tmp_path / "a.avro", content)
    assert_mentions(refusal("read_avro", path, max_record_bytes=1000), "a.avro", cause)
