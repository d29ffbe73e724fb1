"""delta_detail, delta_history, delta_compact and delta_vacuum."""

import os
import time

import deltalake
import pyarrow as pa

import tiebeam
from e2e.lake.delta_helpers import (
    actions,
    add,
    commit,
    contents,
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
    write,
)
from support import assert_same_rows

DAY = 86400


def test_detail_and_history_agree_with_deltalake(runner, tmp_path):
    about = {"name": "orders", "description": "All of them", "partition_by": "p"}
    properties = {"delta.appendOnly": "true"}
    deltalake.write_deltalake(
        tmp_path, pa.table({"id": [1], "p": ["a"]}), configuration=properties, **about
    )
    write(runner, tmp_path, [(2, "b"), (3, "b")], {"id": int, "p": str})
    theirs = deltalake.DeltaTable(tmp_path)
    outcome = runner.run(
        lambda p: {
            "detail": p | tiebeam.DeltaDetail(tmp_path),
            "history": p | tiebeam.DeltaHistory(tmp_path),
        }
    )
    ((*_, created, modified),) = [row[:8] for row in outcome.rows["detail"]]
    assert created.micros == theirs.metadata().created_time * 1000
    assert modified == max(row[1] for row in outcome.rows["history"]) >= created

    (detail,) = preview("delta_detail", f"{tmp_path}/")
    del detail["created_at"], detail["last_modified"]
    assert detail == {
        "format": "delta",
        "id": theirs.metadata().id,
        "name": "orders",
        "description": "All of them",
        "location": str(tmp_path),
        "version": 1,
        "partition_columns": ["p"],
        "num_files": 2,
        "size_in_bytes": sum(file.stat().st_size for file in tmp_path.glob("p=*/*")),
        "properties": properties,
        "min_reader_version": 1,
        "min_writer_version": 2,
        "reader_features": None,
        "writer_features": None,
    }
    history = preview("delta_history", tmp_path)
    assert [(row["version"], row["operation"], row["engine_info"]) for row in history] == [
        (row["version"], row["operation"], row["engineInfo"]) for row in theirs.history()
    ]
    assert history[0]["operation_parameters"] == {"mode": "Append", "partitionBy": '["p"]'}
    assert history[0]["operation_metrics"]["numOutputRows"] == "2"
    assert preview("delta_history", tmp_path, limit=1) == history[:1]


def test_compaction_merges_within_partitions_and_changes_no_data(tmp_path):
    rows = [(number, "abc"[number % 2] if number else None) for number in range(7)]
    for number, part in rows:
        batch = pa.table({"id": [number], "p": pa.array([part], pa.string())})
        deltalake.write_deltalake(tmp_path, batch, mode="append", partition_by="p")
    assert maintain("delta_compact", tmp_path, target_file_size_bytes=10)[0]["files_removed"] == 0

    (summary,) = maintain("delta_compact", tmp_path)
    assert (summary["version"], summary["files_removed"], summary["files_added"]) == (7, 6, 2)
    changes = actions(tmp_path, 7, "add") + actions(tmp_path, 7, "remove")
    assert [each["dataChange"] for each in changes] == [False] * 8
    assert_same_rows(their_rows(tmp_path), rows)
    assert maintain("delta_compact", tmp_path)[0]["files_added"] == 0
    assert latest(tmp_path) == 7


def test_compaction_keeps_to_the_target_size_and_drops_deleted_rows(tmp_path):
    files = [add(tmp_path, [n, n + 1], {"numRecords": 2}) for n in range(0, 8, 2)]
    files[0]["add"]["deletionVector"] = inline_vector([1])
    commit(tmp_path, 0, protocol(["deletionVectors"]), metadata(), *files)
    target = files[0]["add"]["size"] * 5 // 2
    assert maintain("delta_compact", tmp_path, target_file_size_bytes=target)[0]["files_added"] == 2
    assert ids(tmp_path) == their_ids(tmp_path) == [0, 2, 3, 4, 5, 6, 7]


def age(path, days):
    for file in path.rglob("*"):
        os.utime(file, (time.time() - days * DAY,) * 2)


def removal(file, days):
    when = int((time.time() - days * DAY) * 1000)
    return {"remove": {"path": file["add"]["path"], "deletionTimestamp": when, "dataChange": True}}


def listed(path, **options):
    rows = maintain("delta_vacuum", path, **options)
    return {os.path.relpath(row["path"], path): row["reason"] for row in rows}


def test_vacuum_lists_and_then_deletes_only_what_has_expired(tmp_path):
    table = tmp_path / "t"
    live, absolute, expired, recent, failed = (add(table, [number]) for number in range(5))
    absolute["add"]["path"] = (table / absolute["add"]["path"]).as_uri()
    outside = add(tmp_path, [9])
    outside["add"]["path"] = "../" + outside["add"]["path"]
    commit(table, 0, protocol(), metadata(), live, absolute, expired, recent, outside)
    commit(table, 1, removal(expired, 8), removal(recent, 6), removal(outside, 8))
    (table / "notes.txt").write_text("not Delta's")
    (table / "_delta_log/.draft.tmp").write_text("a commit that died")
    add(table / "_hidden", [9])
    they_append(table / "another", [9])
    age(tmp_path, days=30)
    in_flight = add(table, [5])

    before = contents(tmp_path)
    doomed = {
        expired["add"]["path"]: "removed",
        failed["add"]["path"]: "untracked",
        "_delta_log/.draft.tmp": "untracked",
    }
    assert listed(table) == doomed
    assert contents(tmp_path) == before
    assert listed(table, dry_run=False) == doomed
    assert before.keys() - contents(tmp_path).keys() == {table / name for name in doomed}
    assert ids(table) == [0, 1]

    assert "retention of 168 hours" in maintain("delta_vacuum", table, status=1, retention_hours=0)
    assert listed(table, retention_hours=0, allow_short_retention=True).keys() == {
        recent["add"]["path"],
        in_flight["add"]["path"],
    }


def test_vacuum_follows_no_link(runner, tmp_path):
    table = tmp_path / "t"
    write(runner, table, [(1, "a")], {"id": int, "p": str}, partition_by="p")
    add(tmp_path / "elsewhere", [2])
    (table / "elsewhere").symlink_to("../elsewhere")
    (table / "p=a").rename(table / "moved")
    (table / "p=a").symlink_to("moved")
    age(tmp_path, days=30)
    assert listed(table) == {}


def test_a_longer_retention_protects_files_whose_tombstones_a_checkpoint_dropped(runner, tmp_path):
    old = add(tmp_path, [1])
    properties = {
        "delta.checkpointInterval": "2",
        "delta.deletedFileRetentionDuration": "interval 1 day",
    }
    commit(tmp_path, 0, protocol(), metadata(properties=properties), old)
    age(tmp_path, days=30)
    commit(tmp_path, 1, removal(old, 2))
    write(runner, tmp_path, [2])
    assert listed(tmp_path) == {old["add"]["path"]: "untracked"}
    assert listed(tmp_path, retention_hours=72) == {}


def test_maintenance_refuses_what_it_does_not_understand(tmp_path):
    add(tmp_path, [1])
    age(tmp_path, days=30)
    assert "no table here" in maintain("delta_vacuum", tmp_path, status=1, dry_run=False)
    commit(tmp_path, 0, protocol(writer=["icebergCompatV2"]), metadata())
    before = contents(tmp_path)
    assert "icebergCompatV2" in maintain("delta_vacuum", tmp_path, status=1, dry_run=False)
    assert "icebergCompatV2" in maintain("delta_compact", tmp_path, status=1)
    assert contents(tmp_path) == before
