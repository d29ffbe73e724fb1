"""What readers say of their size at expansion."""

import bz2
import gzip
import json
import random
import zipfile

import deltalake
import duckdb
import fastavro
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from e2e.lake import delta_helpers as delta

COUNT = 60_000
NAME_BYTES = 30


@pytest.fixture
def estimate(describe):
    """Gives a reader's (rows, bytes), or None."""

    def ask(reader, path, **options):
        found = describe(reader, {"path": str(path), **options})["estimate"]
        return found and tuple(found)

    return ask


@pytest.fixture(scope="module")
def table():
    draw = random.Random(1)
    names = [draw.randbytes(NAME_BYTES // 2).hex() for _ in range(COUNT)]
    return pa.table({"id": range(10**6, 10**6 + COUNT), "name": names})


def assert_near(found, rows=COUNT, row_bytes=16 + NAME_BYTES):
    assert found == pytest.approx((rows, rows * row_bytes), rel=0.2)


def as_csv(table):
    sink = pa.BufferOutputStream()
    pa.csv.write_csv(table, sink)
    return sink.getvalue().to_pybytes()


def test_text_formats_and_avro_are_sampled(estimate, table, tmp_path):
    rows = table.to_pylist()
    (tmp_path / "a.csv").write_bytes(as_csv(table))
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "a.json").write_text(json.dumps(rows))
    (tmp_path / "a.txt").write_text("".join(row["name"] + "\n" for row in rows))
    fields = [{"name": "id", "type": "long"}, {"name": "name", "type": "string"}]
    with (tmp_path / "a.avro").open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "r", "fields": fields}, rows, "deflate")
    for name in ("a.csv", "a.jsonl", "a.json", "a.avro"):
        reader = "read_" + name[2:].rstrip("l")
        assert_near(estimate(reader, tmp_path / name))
        assert_near(estimate(reader, tmp_path / name, columns="id"), row_bytes=8)
    assert_near(estimate("read_text", tmp_path / "a.txt"), row_bytes=8 + NAME_BYTES)
    assert_near(estimate("read_csv", tmp_path / "a.csv", schema="id BIGINT, name STRING"))


def test_compression_is_allowed_for(estimate, table, tmp_path):
    text = as_csv(table)
    (tmp_path / "a.gz").write_bytes(gzip.compress(text, 1))
    (tmp_path / "a.bz2").write_bytes(bz2.compress(text, 1))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.csv", text)
    for name in ("a.gz", "a.bz2", "a.zip"):
        assert_near(estimate("read_csv", tmp_path / name))
    (tmp_path / "same.gz").write_bytes(gzip.compress(b"abc\n" * 10**6))
    assert_near(estimate("read_text", tmp_path / "same.gz"), 10**6, 11)


def test_one_compressed_file_among_many_plain_ones_is_not_missed(estimate, tmp_path):
    for number in range(20):
        (tmp_path / f"{number:02}.txt").write_text("abc\n" * 1000)
    (tmp_path / "03.txt.gz").write_bytes(gzip.compress(b"abc\n" * 10**5))
    assert estimate("read_text", tmp_path)[0] >= 120_000


def test_small_files_are_counted_exactly_with_their_folders(estimate, tmp_path):
    (tmp_path / "k=abc").mkdir()
    (tmp_path / "k=abc/a.csv").write_text("n,t\n1,xy\n2,\n")
    assert estimate("read_csv", tmp_path) == (2, 6 * 8 + 2 + 2 * 3)


def test_a_plugins_format_is_sampled_if_it_says_so(estimate, tmp_path):
    (tmp_path / "a").write_bytes(bytes(range(200)) * 2000)
    assert estimate("read_cells", tmp_path / "a") == (200_000, 1_600_000)


def test_parquet_is_sized_by_its_footers(estimate, table, tmp_path):
    for number in range(30):
        (tmp_path / f"k={number}").mkdir()
        pq.write_table(table.slice(number * 2000, 2000), tmp_path / f"k={number}/a.parquet")
    assert_near(estimate("read_parquet", tmp_path), row_bytes=24 + NAME_BYTES)
    one = tmp_path / "k=0/a.parquet"
    assert estimate("read_parquet", one, columns="id") == (2000, 16000)
    assert estimate("read_parquet", one, columns="id", filter="name = 'x'") == (2000, 16000)


def test_repeated_text_counts_in_every_row(estimate, tmp_path):
    path = tmp_path / "a.parquet"
    duckdb.sql(f"COPY (SELECT repeat('x', 92) t, [1, 2] a FROM range({COUNT})) TO '{path}'")
    assert estimate("read_parquet", path) == (COUNT, COUNT * (100 + 24))


def test_delta_is_sized_by_its_log(estimate, table, tmp_path):
    parts = table.append_column("part", pa.array([n % 3 for n in range(COUNT)]))
    deltalake.write_deltalake(tmp_path, parts, partition_by=["part"])
    assert_near(estimate("read_delta", tmp_path), row_bytes=24 + NAME_BYTES)
    deltalake.DeltaTable(tmp_path).create_checkpoint()
    third = COUNT // 3
    assert estimate("read_delta", tmp_path, columns="id", filter="part = 1") == (third, third * 8)


def test_a_delta_file_with_no_count_is_opened(estimate, tmp_path):
    counted = delta.add(tmp_path, range(10), {"numRecords": 10})
    delta.commit(
        tmp_path, 0, delta.protocol(), delta.metadata(), counted, delta.add(tmp_path, range(500))
    )
    assert estimate("read_delta", tmp_path) == (510, 510 * 8)


def test_what_cannot_be_sized_has_no_estimate(estimate, tmp_path):
    schema = {"schema": "n BIGINT", "allow_empty_match": "true"}
    assert estimate("read_csv", tmp_path / "later", **schema) is None
    (tmp_path / "a").write_bytes(b"abcd")
    vault = {"format": "cells", "storage_options": f"root={tmp_path}"}
    assert estimate("read_files", "vault://a", **vault) == (2, 16)
    # With `schema`, the service keeps away from any store but the local disk.
    assert estimate("read_files", "vault://a", **vault, **schema) is None
