"""write_delta, checked by the deltalake package and by reading the log."""

import datetime
import decimal
import json
import time
import urllib.parse

import deltalake
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import tiebeam
from e2e.lake.delta_helpers import (
    IDS,
    actions,
    add,
    column,
    commit,
    commit_file,
    contents,
    drop_commits,
    ids,
    inline_vector,
    latest,
    maintain,
    metadata,
    preview,
    protocol,
    their_ids,
    their_rows,
    they_append,
    tuples,
    write,
)
from support import assert_same_rows, typed_rows

PARTS = {"id": int, "p": str | None}
SCALARS = {
    "flag": pa.array([True, False, None]),
    "tiny": pa.array([-128, 127, None], pa.int8()),
    "small": pa.array([-1, 2, None], pa.int16()),
    "medium": pa.array([-1, 2, None], pa.int32()),
    "big": pa.array([-(2**63), 2**63 - 1, None]),
    "single": pa.array([0.1, -1e30, None], pa.float32()),
    "wide": pa.array([0.1, 1e308, None]),
    "exact": pa.array(
        [decimal.Decimal("-1.50"), decimal.Decimal("9" * 20), None], pa.decimal128(22, 2)
    ),
    "words": pa.array(["a", "é" * 70, None]),
    "day": pa.array([datetime.date(1969, 12, 31), datetime.date(2031, 2, 3), None]),
    "moment": pa.array([-1, 1_927_857_906_123_456, None], pa.timestamp("us", "UTC")),
}
OTHERS = {
    "blob": pa.array([b"\0\xff", b"", None]),
    "list": pa.array([[1, None], [], None]),
    "pairs": pa.array([[("k", 1)], [], None], pa.map_(pa.string(), pa.int64())),
    "nest": pa.array([{"a": 1, "b": {"c": "x"}}, {"a": None, "b": None}, None]),
}


def copy(runner, source, target, **options):
    runner.run(lambda p: p | tiebeam.ReadDelta(source) | tiebeam.WriteDelta(target, **options))


def test_every_type_with_its_statistics(runner, tmp_path):
    rows = pa.table(SCALARS | OTHERS)
    deltalake.write_deltalake(tmp_path / "in", rows)
    copy(runner, tmp_path / "in", tmp_path / "out")
    assert_same_rows(their_rows(tmp_path / "out"), tuples(rows))

    (file,) = actions(tmp_path / "out", 0, "add")
    assert file["size"] == (tmp_path / "out" / file["path"]).stat().st_size
    stats = json.loads(file["stats"], parse_float=decimal.Decimal)
    least, most = stats["minValues"], stats["maxValues"]
    assert stats["numRecords"] == 3
    assert stats["nullCount"] == dict.fromkeys(rows.schema.names, 1) | {
        "nest": {"a": 2, "b": {"c": 2}}
    }
    assert (least["big"], most["big"]) == (-(2**63), 2**63 - 1)
    assert (least["exact"], most["exact"]) == (decimal.Decimal("-1.5"), decimal.Decimal("9" * 20))
    assert (least["moment"], most["moment"]) == (
        "1969-12-31T23:59:59.999Z",
        "2031-02-03T04:05:06.124Z",
    )
    assert (least["words"], most["words"]) == ("a", "é" * 32 + "\U0010ffff")
    assert least["nest"] == {"a": 1, "b": {"c": "x"}}
    assert most["wide"] == decimal.Decimal("1e308")
    for condition in ("wide > 1e300", f"words = '{'é' * 70}'", "day > '2031-01-01'", "tiny = 127"):
        assert their_rows(tmp_path / "out", f"SELECT tiny FROM t WHERE {condition}") == [(127,)]
        assert preview("read_delta", tmp_path / "out", columns="tiny", filter=condition) == [
            {"tiny": 127}
        ]


@pytest.mark.filterwarnings("ignore:The pyarrow engine")
@pytest.mark.parametrize("odd", ["nan", "inf", "-inf"])
def test_a_value_with_no_bound_hides_no_row_from_deltalake(runner, tmp_path, odd):
    write(runner, tmp_path, [(1, 1.0), (2, float(odd))], {"id": int, "x": float})
    (file,) = actions(tmp_path, 0, "add")
    found = deltalake.DeltaTable(tmp_path).to_pyarrow_table(filters=[("x", "=", 1.0)])
    assert tuples(found) == [(1, 1.0)]
    assert json.loads(file["stats"]) == {"numRecords": 2, "nullCount": {"id": 0, "x": 0}}
    assert ids(tmp_path, filter="x <> 1") == [2]


@pytest.mark.filterwarnings("ignore:The pyarrow engine")
@pytest.mark.parametrize(
    ("properties", "indexed"),
    [
        ({}, 32),
        ({"delta.dataSkippingNumIndexedCols": "35"}, 35),
        ({"delta.dataSkippingNumIndexedCols": "-1"}, 40),
        ({"delta.dataSkippingStatsColumns": "c39"}, 40),
    ],
)
def test_a_wide_table_gets_the_statistics_it_expects(runner, tmp_path, properties, indexed):
    names = [f"c{number}" for number in range(40)]
    commit(tmp_path, 0, protocol(), metadata([column(name) for name in names], (), properties))
    write(runner, tmp_path, [tuple(range(40))], dict.fromkeys(names, int))
    write(runner, tmp_path, [tuple(range(40))[::-1]], dict.fromkeys(names[::-1], int))
    maintain("delta_compact", tmp_path)
    for version in (1, 2, 3):
        (file,) = actions(tmp_path, version, "add")
        least = json.loads(file["stats"])["minValues"]
        assert least == {f"c{number}": number for number in range(indexed)}
    theirs = deltalake.DeltaTable(tmp_path, version=2)
    found = theirs.to_pyarrow_table(filters=[("c0", "=", 0), ("c34", "=", 34), ("c39", "=", 39)])
    assert tuples(found) == [tuple(range(40))] * 2


def test_files_end_near_a_small_target_size(runner, tmp_path):
    numbers = [number * 0x9E3779B97F4A7C15 % 2**63 for number in range(100_000)]
    they_append(tmp_path / "in", numbers)
    copy(runner, tmp_path / "in", tmp_path / "out", target_file_size_bytes=100_000)
    sizes = sorted(file["size"] for file in actions(tmp_path / "out", 0, "add"))
    assert 100_000 <= sizes[1] <= sizes[-1] < 200_000
    assert their_ids(tmp_path / "out") == sorted(numbers)


def test_every_scalar_type_as_a_partition(runner, tmp_path):
    rows = pa.table({"id": [1, 2, 3]} | SCALARS | {"wide": [0.1, float("inf"), None]})
    deltalake.write_deltalake(tmp_path / "in", rows)
    copy(runner, tmp_path / "in", tmp_path / "out", partition_by=list(SCALARS))
    assert_same_rows(their_rows(tmp_path / "out"), tuples(rows))
    assert_same_rows(
        preview("read_delta", tmp_path / "out"), preview("read_delta", tmp_path / "in")
    )


def test_partition_values_stay_text(runner, tmp_path):
    values = [
        "/a/",
        "é?",
        "50%",
        "%2F",
        "a b+c",
        "../..",
        "__HIVE_DEFAULT_PARTITION__",
        "é" * 300,
        None,
    ]
    rows = list(enumerate(values))
    write(runner, tmp_path, rows, PARTS, partition_by="p")
    assert_same_rows(their_rows(tmp_path), rows)
    assert_same_rows([tuple(row.values()) for row in preview("read_delta", tmp_path)], rows)
    named = {tmp_path / urllib.parse.unquote(file["path"]) for file in actions(tmp_path, 0, "add")}
    assert named == set(tmp_path.glob("p=*/*.parquet"))
    assert len(named) == len(values)


def test_many_partitions_get_one_file_each(runner, tmp_path):
    rows = [(number, str(number % 50)) for number in range(3000)]
    assert write(runner, tmp_path, rows, PARTS, partition_by="p")[1:4] == (0, 50, 3000)
    assert write(runner, tmp_path, rows[::50], PARTS, num_shards=3)[1:4] == (1, 3, 60)
    assert_same_rows(their_rows(tmp_path), rows + rows[::50])


def test_overwrites_leave_tombstones_and_may_be_empty(runner, tmp_path):
    write(runner, tmp_path, [1, 2], mode="overwrite")
    write(runner, tmp_path, [3], mode="overwrite")
    (removed,), (first,) = actions(tmp_path, 1, "remove"), actions(tmp_path, 0, "add")
    assert (removed["path"], removed["dataChange"]) == (first["path"], True)
    assert removed["deletionTimestamp"] >= first["modificationTime"]
    assert write(runner, tmp_path, [], mode="overwrite")[1:4] == (2, 0, 0)
    assert ids(tmp_path) == their_ids(tmp_path) == []
    assert ids(tmp_path, version=1) == their_ids(tmp_path, version=1) == [3]


def test_an_overwrite_conflicts_with_rows_that_came_after_its_read_version(runner, tmp_path):
    they_append(tmp_path, [0])
    they_append(tmp_path, [1])
    with pytest.raises(RuntimeError, match=r"conflict: .* in version 1"):
        write(runner, tmp_path, [2], mode="overwrite", read_version=0)
    write(runner, tmp_path, [3], mode="overwrite", read_version=1)
    assert (latest(tmp_path), ids(tmp_path)) == (2, [3])


def test_an_overwrite_removes_files_with_their_deletion_vectors(runner, tmp_path):
    file = add(tmp_path, range(3), {"numRecords": 3}, deletionVector=inline_vector([1]))
    commit(tmp_path, 0, protocol(["deletionVectors"]), metadata(), file)
    write(runner, tmp_path, [7], mode="overwrite")
    assert ids(tmp_path) == their_ids(tmp_path) == [7]


def test_appending_in_turn_with_deltalake_and_from_checkpoints_alone(runner, tmp_path):
    write(runner, tmp_path, [-1], commit_id="first")
    write(runner, tmp_path, [0, 1], mode="overwrite")
    for version in range(2, 12):
        if version in (4, 10):
            write(runner, tmp_path, [version])
        else:
            they_append(tmp_path, [version])
    log = tmp_path / "_delta_log"
    checkpoint = pq.read_table(log / f"{10:020}.checkpoint.parquet")
    pointer = json.loads((log / "_last_checkpoint").read_text())
    assert (pointer["version"], pointer["size"]) == (10, checkpoint.num_rows)
    tombstones = checkpoint["remove"].drop_null().to_pylist()
    assert [each["path"] for each in tombstones] == [actions(tmp_path, 0, "add")[0]["path"]]

    drop_commits(tmp_path, below=11)
    assert ids(tmp_path) == their_ids(tmp_path) == list(range(12))
    assert write(runner, tmp_path, [12])[1] == 12
    assert not commit_file(tmp_path, 0).exists()
    assert write(runner, tmp_path, [-1], commit_id="first")[-1] is True
    they_append(tmp_path, [13])
    assert ids(tmp_path) == their_ids(tmp_path) == list(range(14))


def test_a_checkpoint_keeps_what_others_wrote_but_not_what_has_expired(runner, tmp_path):
    properties = {
        "delta.checkpointInterval": "1",
        "delta.setTransactionRetentionDuration": "2 days",
    }
    domain = {"domain": "theirs", "configuration": "{}", "removed": False}
    commit(
        tmp_path,
        0,
        protocol(["deletionVectors"], ["domainMetadata"]),
        metadata([column("id"), column("p", "string")], ["p"], properties),
        add(
            tmp_path,
            range(3),
            {"numRecords": 3},
            partitionValues={"p": None},
            deletionVector=inline_vector([1]),
        ),
        {"remove": {"path": "expired.parquet", "deletionTimestamp": 1, "dataChange": True}},
        {"txn": {"appId": "expired", "version": 1, "lastUpdated": 1}},
        {"txn": {"appId": "undated", "version": 4}},
        {"domainMetadata": domain},
    )
    write(runner, tmp_path, [(9, "x")], PARTS)
    drop_commits(tmp_path, below=1)
    checkpoint = pq.read_table(tmp_path / f"_delta_log/{1:020}.checkpoint.parquet")
    assert checkpoint["remove"].drop_null().to_pylist() == []
    assert checkpoint["domainMetadata"].drop_null().to_pylist() == [domain]
    theirs = deltalake.DeltaTable(tmp_path)
    assert [theirs.transaction_version(name) for name in ("expired", "undated")] == [None, 4]
    assert_same_rows(their_rows(tmp_path), [(0, None), (2, None), (9, "x")])
    assert ids(tmp_path) == [0, 2, 9]


@pytest.mark.parametrize(("retention", "kept"), [(None, {"given", "theirs"}), ("40 days", "all")])
def test_by_default_only_the_ids_of_old_runs_leave_checkpoints(runner, tmp_path, retention, kept):
    properties = {
        "delta.checkpointInterval": "4",
        "delta.setTransactionRetentionDuration": retention,
    }
    properties = {name: value for name, value in properties.items() if value}
    write(runner, tmp_path, [1], table_properties=properties)
    write(runner, tmp_path, [2], commit_id="monday")
    maintain("delta_compact", tmp_path)
    names = {
        name: actions(tmp_path, version, "txn")[0]["appId"]
        for version, name in enumerate(["run", "given", "compaction"])
    } | {"theirs": "spark"}
    long_ago = int(time.time() - 31 * 86400) * 1000
    aged = [
        {"txn": {"appId": id_, "version": 1, "lastUpdated": long_ago}} for id_ in names.values()
    ]
    commit(tmp_path, 3, *aged)
    write(runner, tmp_path, [3])
    checkpoint = pq.read_table(tmp_path / f"_delta_log/{4:020}.checkpoint.parquet")
    found = {action["appId"] for action in checkpoint["txn"].drop_null().to_pylist()}
    recent = actions(tmp_path, 4, "txn")[0]["appId"]
    assert found == {recent, *(names[name] for name in (names if kept == "all" else kept))}


def test_retried_bundles_commit_once_and_a_second_run_appends_again(runner, tmp_path):
    pipeline = runner.pipeline(direct_runner_bundle_repeat=1)
    typed_rows(pipeline, IDS, [(1,), (2,)]) | tiebeam.WriteDelta(tmp_path)
    pipeline.run().wait_until_finish()
    assert (latest(tmp_path), ids(tmp_path)) == (0, [1, 2])
    assert len(list(tmp_path.glob("*.parquet"))) == 2
    pipeline.run().wait_until_finish()
    assert (latest(tmp_path), ids(tmp_path)) == (1, [1, 1, 2, 2])


def test_a_commit_id_makes_reruns_change_nothing(runner, tmp_path):
    results = [
        write(runner, tmp_path, [number], commit_id=name) for number, name in enumerate("aba")
    ]
    assert [(result[1], result[-1]) for result in results] == [(0, False), (1, False), (0, True)]
    assert ids(tmp_path) == [0, 1]


def test_columns_bind_by_name_and_may_be_added(runner, tmp_path):
    nest = pa.array([{"a": 1}], pa.struct([("a", pa.int32())]))
    deltalake.write_deltalake(tmp_path / "t", pa.table({"ID": [1], "old": ["x"], "nest": nest}))
    deltalake.write_deltalake(
        tmp_path / "in", pa.table({"nest": [{"b": 5, "a": 2}], "new": [0.5], "id": [2]})
    )
    with pytest.raises(tiebeam.TiebeamError, match=r"no column 'nest.b'.*merge_schema"):
        copy(runner, tmp_path / "in", tmp_path / "t")
    copy(runner, tmp_path / "in", tmp_path / "t", merge_schema=True)
    expected = [(1, "x", {"a": 1, "b": None}, None), (2, None, {"a": 2, "b": 5}, 0.5)]
    assert_same_rows(their_rows(tmp_path / "t"), expected)
    assert_same_rows(
        [tuple(row.values()) for row in preview("read_delta", tmp_path / "t")], expected
    )

    write(
        runner,
        tmp_path / "t",
        [(7, "p")],
        PARTS,
        mode="overwrite",
        overwrite_schema=True,
        partition_by="p",
    )
    assert their_rows(tmp_path / "t") == [(7, "p")]


def test_zoneless_timestamps_and_commit_times_are_written_as_the_table_asks(runner, tmp_path):
    features = protocol(["timestampNtz"], ["inCommitTimestamp"])
    columns = [column("at", "timestamp_ntz"), column("p", "timestamp_ntz")]
    table = metadata(columns, ["p"], {"delta.enableInCommitTimestamps": "true"})
    commit(tmp_path, 0, {"commitInfo": {"inCommitTimestamp": 2**42}}, features, table)
    moment = datetime.datetime(2031, 2, 3, 4, 5, 6, 7)
    deltalake.write_deltalake(tmp_path / "in", pa.table({"at": [moment], "p": [moment]}))
    copy(runner, tmp_path / "in", tmp_path)
    assert their_rows(tmp_path) == [(moment, moment)]
    assert pq.read_schema(next(tmp_path.glob("p=*/*"))).field("at").type == pa.timestamp("us")
    first = json.loads(commit_file(tmp_path, 1).read_text().split("\n")[0])
    assert first["commitInfo"]["inCommitTimestamp"] == 2**42 + 1


MAPPED = column("id", **{"delta.columnMapping.id": 1, "delta.columnMapping.physicalName": "c1"})
NESTED_RULE = {"type": "struct", "fields": [column("x", **{"delta.invariants": "{}"})]}


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([protocol(writer=["rowTracking"]), metadata()], {}, "writer feature 'rowTracking'"),
        (
            [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 8}}, metadata()],
            {},
            "writer version 8",
        ),
        (
            [
                protocol(["columnMapping"]),
                metadata([MAPPED], (), {"delta.columnMapping.mode": "name"}),
            ],
            {},
            "columnMapping",
        ),
        (
            [protocol(), metadata(properties={"delta.constraints.big": "id > 5"})],
            {},
            "delta.constraints.big",
        ),
        (
            [protocol(), metadata([column("id"), column("s", NESTED_RULE)])],
            {},
            "'x' has an invariant",
        ),
        (
            [protocol(), metadata([column("id", **{"delta.generationExpression": "1"})])],
            {},
            "generatedColumns",
        ),
        (
            [protocol(), metadata([column("id", **{"delta.identity.start": 1})])],
            {},
            "identityColumns",
        ),
        (
            [protocol(), metadata(properties={"delta.appendOnly": "true"})],
            {"mode": "overwrite"},
            "appendOnly",
        ),
        (
            [protocol(), metadata([column("id", "string")])],
            {},
            "'id' is STRING, but the input's is BIGINT",
        ),
        ([protocol(), metadata([column("id"), column("n", nullable=False)])], {}, "lacks 'n'"),
        ([protocol(), metadata([column("id"), column("p")], ["p"])], {}, "partition column 'p'"),
        ([protocol(), metadata()], {"partition_by": "id"}, "differs from its partition columns"),
        (
            [protocol(), metadata()],
            {"table_properties": {"delta.enableRowTracking": "true"}},
            "enableRowTracking",
        ),
    ],
)
def test_a_table_that_cannot_take_the_write_is_refused_untouched(
    runner, tmp_path, lines, options, message
):
    commit(tmp_path, 0, *lines)
    before = contents(tmp_path)
    with pytest.raises(tiebeam.TiebeamError, match=message):
        write(runner, tmp_path, [1], **options)
    assert contents(tmp_path) == before


def test_a_rule_that_appears_after_expansion_is_refused_too(runner, tmp_path):
    def build(pipeline):
        typed_rows(pipeline, IDS, [(1,)]) | tiebeam.WriteDelta(tmp_path)
        commit(tmp_path, 0, protocol(), metadata(properties={"delta.constraints.big": "id > 5"}))

    with pytest.raises(RuntimeError, match="checkConstraints"):
        runner.run(build)
    assert list(contents(tmp_path)) == [commit_file(tmp_path, 0)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ((128, "a"), "in the column 'id': 128 does not fit the type byte"),
        ((None, "a"), "in the column 'id': a null"),
        ((1, ""), "'p' holds an empty string"),
    ],
)
def test_a_value_that_would_change_fails_the_write(runner, tmp_path, row, message):
    columns = [column("id", "byte", nullable=False), column("p", "string")]
    commit(tmp_path, 0, protocol(), metadata(columns, ["p"]))
    with pytest.raises(RuntimeError, match=message):
        write(runner, tmp_path, [(1, "a"), row], {"id": int | None, "p": str})
    assert latest(tmp_path) == 0


def test_decimals_take_the_tables_scale_and_are_never_rounded(runner, tmp_path):
    commit(tmp_path, 0, protocol(), metadata([column("d", "decimal(5,2)")]))
    write(runner, tmp_path, [decimal.Decimal("1.5")], {"d": decimal.Decimal})
    with pytest.raises(RuntimeError, match=r"1.505 does not fit DECIMAL\(5,2\)"):
        write(runner, tmp_path, [decimal.Decimal("1.505")], {"d": decimal.Decimal})
    assert their_rows(tmp_path) == [(decimal.Decimal("1.50"),)]


@pytest.mark.parametrize("partition_by", [None, "p"])
def test_both_of_deltalakes_readers_find_the_nulls_of_columns_that_an_append_lacked(
    runner, tmp_path, partition_by
):
    lacked = {"s": "a", "n": 1, "x": 0.5, "raw": b"a", "tags": [1], "r": {"a": 1, "b": {"c": "d"}}}
    first = pa.Table.from_pylist([{"p": 0, **lacked, "id": 0}])
    deltalake.write_deltalake(tmp_path, first, partition_by=partition_by)
    write(runner, tmp_path, [(1, 1), (2, 1), (3, 1)], {"id": int, "p": int})
    dataset = deltalake.DeltaTable(tmp_path).to_pyarrow_dataset()
    for name in lacked:
        for test, expected in {"IS NULL": [1, 2, 3], "IS NOT NULL": [0]}.items():
            is_null = pyarrow.dataset.field(name).is_null()
            rows = dataset.to_table(filter=is_null if test == "IS NULL" else ~is_null)
            assert sorted(rows["id"].to_pylist()) == expected, name
            query = f"SELECT id FROM t WHERE {name} {test} ORDER BY id"
            assert their_rows(tmp_path, query) == [(n,) for n in expected], name
    assert ids(tmp_path, filter="s IS NULL") == [1, 2, 3]
