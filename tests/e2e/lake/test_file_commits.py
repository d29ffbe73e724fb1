"""The file sink's commits: in another layout than the last, killed at each step, and racing."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import support
from e2e.files.helpers import names_in, read, refusal, write
from support.processes import wait_until

UNFINISHED = "is unfinished"


@pytest.fixture(scope="module")
def fault_library(tmp_path_factory):
    source = Path(__file__).with_name("delta_faults.c")
    return support.build_plugin(source, tmp_path_factory.mktemp("lib") / "faults.so")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def control(tmp_path):
    (tmp_path / "control").mkdir()
    return tmp_path / "control"


@pytest.fixture
def start(effects, fault_library, out, control):
    """Starts a job that writes twelve rows, each marked with the job's number."""

    def start_job(job, format="csv", faulty=False, **options):
        settings = {name: str(value).lower() for name, value in options.items()}
        settings["path"] = str(options.get("path", out / "part"))
        words = [f"sink=write_{format}", f"job={job} AS job", f"settings={json.dumps(settings)}"]
        faults = {"LD_PRELOAD": fault_library, "FAULTS_CONTROL": control, "FAULTS_TABLES": out}
        return subprocess.Popen(
            [support.binary(), "run", "sequence_writer", *words, "--plugin", effects],
            env=os.environ | (faults if faulty else {}),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )

    return start_job


def outcome(process):
    """Empty for success."""
    message = process.communicate(timeout=120)[1]
    return "killed" if process.returncode == -signal.SIGKILL else message


def whole(job):
    return [(job, n) for n in range(12)]


def found(path, format="csv"):
    return sorted((row["job"], row["n"]) for row in read(f"read_{format}", path))


def let_leases_lapse(folder):
    for lease in folder.glob(".tiebeam-*/lease-*"):
        os.utime(lease, (1, 1))


LAYOUTS = [
    {},
    {"partition_by": "p"},
    {"partition_by": "q", "compression": "gzip"},
    {"compression": "zstd", "num_shards": 2},
]


@pytest.mark.parametrize("format", ["csv", "json", "avro", "parquet"])
def test_an_overwrite_replaces_every_earlier_layout(start, out, format):
    layouts = [each | {"compression": "zstd"} for each in LAYOUTS] if format == "avro" else LAYOUTS
    for before, after in itertools.permutations(layouts, 2):
        assert not outcome(start(1, format, overwrite=True, **before))
        assert "already exists; set `overwrite`" in outcome(start(2, format, **after))
        assert not outcome(start(2, format, overwrite=True, **after))
        assert found(out, format) == whole(2)


@pytest.mark.parametrize("compression", ["gzip", "zstd", "bzip2", "lz4", "xz"])
def test_an_overwrite_replaces_files_of_any_compression(start, out, compression):
    assert not outcome(start(1, compression=compression, partition_by="p"))
    assert not outcome(start(2, overwrite=True))
    assert sorted(path.name for path in out.iterdir()) == ["_SUCCESS", "part-00000-of-00001.csv"]


@pytest.mark.parametrize("kind", ["s3", "gcs"])
def test_an_overwrite_replaces_partitions_in_a_store(runner, service, request, kind):
    store = request.getfixturevalue(kind)
    folder, rows = store.new_folder(), [(n, n % 2) for n in range(10)]
    options = {"path": f"{folder}/", "overwrite": True, "storage_options": store.options}
    for layout in ({"partition_by": ["p"]}, {}):
        sink = service.transform("write_csv", **options, **layout)
        runner.run(lambda p, sink=sink: support.typed_rows(p, {"n": int, "p": int}, rows) | sink)
    kept = read("read_csv", folder, storage_options=json.dumps(store.options))
    assert sorted((row["n"], row["p"]) for row in kept) == rows


def test_a_separate_write_below_the_prefix_is_neither_lost_nor_mixed_in(start, out):
    assert not outcome(start(1, path=out / "day=1/part"))
    assert "day=1 holds the output of a separate write" in outcome(start(2, overwrite=True))
    assert found(out) == whole(1)


def try_reading(path, format):
    """The rows, or None if they are refused as unfinished."""
    words = [f"read_{format}", f"path={path}", "--limit=0", "--format=jsonl"]
    done = support.cli("preview", *words, status=None)
    if UNFINISHED in done.stderr:
        return None
    assert done.returncode == 0 or "no file matches" in done.stderr, done.stderr
    return sorted((row["job"], row["n"]) for row in map(json.loads, done.stdout.splitlines()))


@pytest.mark.parametrize(
    ("format", "before", "after"),
    [
        ("csv", {"num_shards": 2}, {"num_shards": 2}),
        ("parquet", {"partition_by": "q"}, {"partition_by": "p"}),
        ("json", None, {"partition_by": "p", "compression": "gzip"}),
    ],
)
def test_a_kill_at_any_step_leaves_old_rows_new_rows_or_a_refusal(
    start, out, control, format, before, after
):
    old, seen = whole(1) if before else [], []
    for step in itertools.count(1):
        shutil.rmtree(out, ignore_errors=True)
        if before:
            assert not outcome(start(1, format, **before))
        (control / "steps").unlink(missing_ok=True)
        (control / "kill").write_text(str(step))
        ending = outcome(start(2, format, faulty=True, overwrite=bool(before), **after))
        seen.append(try_reading(out, format))
        assert seen[-1] in (old, None, whole(2)), step
        if ending != "killed":
            break
        let_leases_lapse(out)
        assert not outcome(start(3, format, overwrite=True))
        assert found(out, format) == whole(3)
    assert not ending
    assert [rows for rows, _ in itertools.groupby(seen)] == [old, None, whole(2)]


def leave_unfinished(out, staging=".tiebeam-part.csv"):
    write(out / staging / "commit-0", "")


@pytest.mark.parametrize("format", ["csv", "json", "avro", "parquet", "text"])
def test_every_way_to_an_unfinished_commits_files_is_refused(start, tmp_path, out, format):
    written = "csv" if format == "text" else format
    assert not outcome(start(1, written, partition_by="p"))
    leave_unfinished(out, f".tiebeam-part.{written}")
    file = next(out.glob("p=1/part*"))
    for path in [
        out,
        tmp_path,
        f"{tmp_path}/*/p=*/part*",
        f"{out}/**/*.{written}",
        file.parent,
        file,
    ]:
        assert UNFINISHED in refusal(f"read_{format}", path)


def test_an_unfinished_commit_is_refused_when_the_job_runs(runner, service, start, out):
    assert not outcome(start(1))
    leave_unfinished(out)
    assert UNFINISHED in refusal("read_csv", out, schema="n BIGINT")
    source = service.transform("read_csv", schema="n BIGINT")
    paths = [(str(next(out.glob("part*"))),)]
    with pytest.raises(RuntimeError, match=UNFINISHED):
        runner.run(lambda p: support.typed_rows(p, {"path": str}, paths) | source)


def test_other_files_beside_an_unfinished_commit_can_be_read(out):
    windows = ["20310203T040000Z-20310203T050000Z", "20310203T050000Z-20310203T060000Z"]
    names = ["input.csv", "other-00000-of-00001.csv"]
    names += [f"part-{window}-00000-of-00001.csv" for window in windows]
    for name in names:
        write(out / name, "n\n1\n")
    leave_unfinished(out, f".tiebeam-part-{windows[1]}.csv")
    assert [read("read_csv", out / name) for name in names[:3]] == [[{"n": 1}]] * 3
    assert UNFINISHED in refusal("read_csv", out / names[3])


@pytest.mark.parametrize("overwrite", [False, True])
def test_of_racing_jobs_the_files_of_exactly_one_remain(start, out, overwrite):
    for _ in range(5):
        shutil.rmtree(out, ignore_errors=True)
        jobs = [start(job, overwrite=overwrite, num_shards=3 + job % 2) for job in range(6)]
        winners = [job for job, process in enumerate(jobs) if not outcome(process)]
        assert found(out) in map(whole, winners)
        assert overwrite or len(winners) == 1


def hold_first_job(start, control):
    (control / "hold").touch()
    first = start(1, "json", faulty=True, num_shards=2)
    wait_until((control / "held").exists)
    return first


def test_a_commit_waits_for_one_that_is_under_way(start, out, control):
    first = hold_first_job(start, control)
    second = start(2, "json", overwrite=True, num_shards=3)
    wait_until(lambda: sum(len(name) == 51 for name in names_in(out)) == 5)  # Temporary files.
    time.sleep(0.3)
    assert not list(out.glob("part*"))
    (control / "hold").unlink()
    assert not outcome(first)
    assert "another job committed to this prefix" in outcome(second)
    assert found(out, "json") == whole(1)


def test_a_commit_that_stalls_past_its_lease_fails_and_spoils_nothing(start, out, control):
    first = hold_first_job(start, control)
    let_leases_lapse(out)
    assert not outcome(start(2, "json", overwrite=True, num_shards=3))
    (control / "hold").unlink()
    assert "another job" in outcome(first)
    assert found(out, "json") == whole(2)
