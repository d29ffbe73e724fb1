"""read_delta on logs that are made for the test."""

import datetime
import decimal
import os
import shutil
import struct
import zlib

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tiebeam
from e2e.lake.delta_helpers import (
    add,
    bitmap,
    column,
    commit,
    commit_file,
    drop_commits,
    ids,
    inline_vector,
    metadata,
    preview,
    protocol,
    read_error,
    they_append,
)


def test_empty_and_null_partition_values_are_null(tmp_path):
    files = [
        add(tmp_path, [number], partitionValues={"p": value})
        for number, value in enumerate(["", None, "3"])
    ]
    commit(tmp_path, 0, protocol(), metadata([column("id"), column("p", "integer")], ["p"]), *files)
    assert ids(tmp_path, filter="p IS NULL") == [0, 1]
    assert preview("read_delta", tmp_path, filter="p = 3") == [{"id": 2, "p": 3}]


@pytest.fixture(scope="module")
def seven_commits(tmp_path_factory):
    path = tmp_path_factory.mktemp("seven")
    for version in range(7):
        they_append(path, [version])
        if version in (3, 5):
            deltalake.DeltaTable(path).create_checkpoint()
    (path / "_delta_log/_last_checkpoint").unlink()
    return path


@pytest.fixture
def table(seven_commits, tmp_path):
    """Versions 0 to 6 each add their own number. Checkpoints are at 3 and 5."""
    return shutil.copytree(seven_commits, tmp_path / "t")


def checkpoint(path, version, part=""):
    return path / "_delta_log" / f"{version:020}.checkpoint{part}.parquet"


def test_a_checkpoint_that_lacks_a_part_is_passed_over(table):
    rows = pq.read_table(checkpoint(table, 5))
    checkpoint(table, 5).unlink()
    is_add = rows["add"].is_valid()
    pq.write_table(
        rows.filter(pa.compute.invert(is_add)), checkpoint(table, 5, f".{1:010}.{2:010}")
    )
    drop_commits(table, below=3)
    assert ids(table) == list(range(7))

    pq.write_table(rows.filter(is_add), checkpoint(table, 5, f".{2:010}.{2:010}"))
    drop_commits(table, below=6)
    assert ids(table) == list(range(7))


def test_a_damaged_checkpoint_matters_only_when_it_is_needed(table):
    checkpoint(table, 5).write_bytes(b"PAR1 cut short")
    assert ids(table) == list(range(7))
    drop_commits(table, below=5)
    assert "commit 4 is missing from the log, and checkpoint 5 cannot be read" in read_error(table)


def test_files_that_the_log_does_not_name_are_not_read(table):
    add(table, [99])
    assert ids(table) == list(range(7))


def test_time_travel(table):
    for version in range(7):
        seconds = 86400 * (version if version != 4 else 1)
        os.utime(commit_file(table, version), (seconds + 1, seconds + 1))
    assert ids(table, version=0) == [0]
    assert ids(table, version=4) == [0, 1, 2, 3, 4]
    assert ids(table, timestamp="1970-01-03 00:00:01") == [0, 1, 2]
    assert ids(table, timestamp="1970-01-03T01:00:00+01:00") == [0, 1]
    # Commit 4's file is older than commit 3's, so it counts as a millisecond newer.
    assert ids(table, timestamp="1970-01-04 00:00:01") == [0, 1, 2, 3]
    assert ids(table, timestamp="1970-01-04 00:00:01.001") == [0, 1, 2, 3, 4]
    assert ids(table, timestamp="2999-01-01") == list(range(7))
    assert "before the earliest commit" in read_error(table, timestamp="1969-12-31")
    assert "no version 7; the latest is 6" in read_error(table, version=7)
    assert "not a time" in read_error(table, timestamp="yesterday")
    assert "only one of" in read_error(table, version=1, timestamp="2999-01-01")
    drop_commits(table, below=3)
    assert "cannot rebuild version 2" in read_error(table, version=2)


def test_time_travel_prefers_the_times_in_commits(tmp_path):
    dated = metadata(properties={"delta.enableInCommitTimestamps": "true"})
    start = [protocol(writer=["inCommitTimestamp"]), dated]
    commit(tmp_path, 0, {"commitInfo": {"inCommitTimestamp": 1000}}, *start, add(tmp_path, [0]))
    commit(tmp_path, 1, {"commitInfo": {"inCommitTimestamp": 5000}}, add(tmp_path, [1]))
    assert ids(tmp_path, timestamp="1970-01-01 00:00:04") == [0]


def test_the_version_is_pinned_when_the_job_runs(runner, table):
    def build(pipeline):
        rows = pipeline | tiebeam.ReadDelta(table)
        they_append(table, [7])
        return rows

    assert sorted(runner.run(build).rows) == [(number,) for number in range(8)]


def test_a_schema_that_changes_before_the_job_runs_is_an_error(runner, table):
    def build(pipeline):
        rows = pipeline | tiebeam.ReadDelta(table)
        commit(table, 7, metadata([column("id"), column("note", "string")]))
        return rows

    with pytest.raises(RuntimeError, match="has note STRING where there was nothing"):
        runner.run(build)


def test_a_deletion_vector_counts_rows_across_skipped_and_split_groups(runner, tmp_path):
    file = add(tmp_path, range(9), row_group_size=3, deletionVector=inline_vector([1]))
    commit(tmp_path, 0, protocol(["deletionVectors"]), metadata(), file)
    outcome = runner.run(
        lambda p: {
            "late": p | "late" >> tiebeam.ReadDelta(tmp_path, filter="id >= 6"),
            "split": p | "split" >> tiebeam.ReadDelta(tmp_path, bundle_size_bytes=50),
        }
    )
    assert sorted(outcome.rows["late"]) == [(6,), (7,), (8,)]
    assert sorted(outcome.rows["split"]) == [(n,) for n in range(9) if n != 1]
    assert outcome.counter("row_groups_skipped") == 2


def test_a_new_deletion_vector_replaces_the_old_in_either_order(tmp_path):
    old = add(tmp_path, range(5), row_group_size=2, deletionVector=inline_vector([0]))
    new = {"add": old["add"] | {"deletionVector": inline_vector([0, 4])}}
    commit(tmp_path, 0, protocol(["deletionVectors"]), metadata(), old)
    for lines in ([new, {"remove": old["add"]}], [{"remove": old["add"]}, new]):
        commit(tmp_path, 1, *lines)
        assert ids(tmp_path) == [1, 2, 3]


def test_absolute_paths_and_a_damaged_vector(tmp_path):
    data, vector = bitmap([2]), tmp_path / "a vector.bin"
    framed = b"\1" + struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))
    vector.write_bytes(framed)
    place = {"storageType": "p", "pathOrInlineDv": vector.as_uri(), "offset": 1}
    file = add(tmp_path / "other", range(3), deletionVector=inline_vector([2]) | place)
    file["add"]["path"] = f"file:{tmp_path}/other/{file['add']['path']}"
    commit(tmp_path / "t", 0, protocol(["deletionVectors"]), metadata(), file)
    assert ids(tmp_path / "t") == [0, 1]
    vector.write_bytes(framed[:-6] + b"\1" + framed[-5:])
    assert "checksum is wrong" in read_error(tmp_path / "t")


MOMENT = datetime.datetime(2031, 2, 3, 4, 5, 6, 123456, datetime.timezone.utc)
EXACT = decimal.Decimal("12345678901234567890.12")


@pytest.mark.parametrize(
    ("type_name", "value", "recorded", "condition"),
    [
        (
            "timestamp",
            MOMENT,
            "2031-02-03T04:05:06.123Z",
            "v > TIMESTAMP '2031-02-03 04:05:06.1232'",
        ),
        ("string", "abcdef", "abc", "v > 'abcd'"),
        ("decimal(22,2)", EXACT, float(EXACT), f"v = {EXACT}"),
        ("double", float("nan"), 1.0, "v > 5"),
        ("long", 7, "seven", "v = 7"),
    ],
)
def test_statistics_that_writers_round_lose_no_row(tmp_path, type_name, value, recorded, condition):
    stats = {"numRecords": 1, "minValues": {"v": recorded}, "maxValues": {"v": recorded}}
    file = add(tmp_path, {"id": [1], "v": [value]}, stats)
    commit(tmp_path, 0, protocol(), metadata([column("id"), column("v", type_name)]), file)
    assert ids(tmp_path, filter=condition) == [1]


def test_skipped_files_are_never_opened(runner, tmp_path):
    def file(least, country):
        bounds = {
            "minValues": {"id": least},
            "maxValues": {"id": least + 1},
            "nullCount": {"id": 0},
        }
        return add(tmp_path, [least, least + 1], bounds, partitionValues={"country": country})

    kept, *skipped = file(10, "de"), file(0, "de"), file(10, "fr")
    table = metadata([column("id"), column("country", "string")], ["country"])
    commit(tmp_path, 0, protocol(), table, kept, *skipped)
    for action in skipped:
        (tmp_path / action["add"]["path"]).unlink()
    condition = "upper(country) = 'DE' AND (id > 10 OR id IS NULL)"
    outcome = runner.run(
        lambda p: p | tiebeam.ReadDelta(tmp_path, columns="country", filter=condition)
    )
    assert outcome.rows == [("de",)]
    assert (outcome.counter("files_read"), outcome.counter("files_skipped")) == (1, 2)
    assert "a data file is gone" in read_error(tmp_path)


def test_columns_that_a_file_lacks_are_null_and_odd_names_are_cleaned(tmp_path):
    columns = [column("unit price"), column("later", "string"), column("v", "variant")]
    file = add(tmp_path, {"unit price": [5]})
    commit(tmp_path, 0, protocol(["variantType"]), metadata(columns), file)
    assert "the column 'v' holds a variant" in read_error(tmp_path)
    assert preview("read_delta", tmp_path, columns="unit price") == [{"unit_price": 5}]
    assert preview("read_delta", tmp_path, columns="later") == [{"later": None}]
    assert "later" in read_error(tmp_path, columns="latter")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            [protocol(["timestampNtz", "teleportation"]), metadata()],
            "reader feature 'teleportation'",
        ),
        ([{"protocol": {"minReaderVersion": 4}}, metadata()], "reader version 4"),
        ([protocol()], "no metaData action"),
        ([protocol(), metadata(), {"add": {}}], "line 3: a file action has no path"),
        ([protocol(), metadata(partitions=["absent"])], "partitioned by 'absent'"),
        ([], "00000000000000000000.json is empty"),
    ],
)
def test_a_log_that_cannot_be_read_says_why(tmp_path, lines, message):
    commit(tmp_path, 0, *lines)
    assert message in read_error(tmp_path)


def test_a_missing_table_and_a_torn_commit(table, tmp_path):
    assert f"{tmp_path}/none: there is no table here" in read_error(tmp_path / "none")
    commit_file(table, 6).write_bytes(commit_file(table, 6).read_bytes()[:-20])
    assert "00000000000000000006.json, line 2: damaged JSON" in read_error(table)


def test_time_travel_where_only_the_later_commits_hold_their_times(tmp_path):
    """As in a copy of a table, the files' times are after those in the commits."""
    commit(tmp_path, 0, protocol(), metadata(), add(tmp_path, [0]))
    properties = {
        "delta.enableInCommitTimestamps": "true",
        "delta.inCommitTimestampEnablementVersion": "1",
    }
    start = [protocol(writer=["inCommitTimestamp"]), metadata(properties=properties)]
    for version in range(1, 6):
        info = {"commitInfo": {"inCommitTimestamp": 10_000 * version}}
        commit(tmp_path, version, info, *(start if version == 1 else []), add(tmp_path, [version]))
    for version in range(1, 6):
        assert ids(tmp_path, timestamp=f"1970-01-01 00:00:{version}0")[-1] == version
    assert "before the earliest commit" in read_error(tmp_path, timestamp="1970-01-01 00:00:09")
    os.utime(commit_file(tmp_path, 0), (5, 5))
    assert ids(tmp_path, timestamp="1970-01-01 00:00:09") == [0]
