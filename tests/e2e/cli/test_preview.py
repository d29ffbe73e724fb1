"""tiebeam preview"""

import json
import subprocess

import pytest

import support


def preview(*arguments, **options):
    return support.cli("preview", *arguments, **options)


def rows(*arguments):
    return [json.loads(line) for line in preview(*arguments, "--format=jsonl").stdout.splitlines()]


@pytest.fixture
def numbers(tmp_path):
    """Arguments that read a file whose third number is wrong."""
    path = tmp_path / "numbers.csv"
    path.write_text("n\n1\n2\nthree\n4\n")
    return "read_csv", f"path={path}", "schema=n INT"


def test_a_table_aligns_rows_under_their_schema_and_spells_out_control_characters(tmp_path):
    path = tmp_path / "people.csv"
    path.write_text('name,age,note\nZoë,7,"a\nb"\nMaximilian,,\x1b[2J\n')
    schema = "schema=name STRING NOT NULL, age INT, note STRING"
    assert preview("read_csv", f"path={path}", schema).stdout.splitlines() == [
        "name              age  note",
        "STRING NOT NULL   INT  STRING",
        "---------------  ----  -------",
        "Zoë                 7  a\\nb",
        "Maximilian       NULL  \\x1b[2J",
    ]


def test_an_empty_source_still_shows_its_schema():
    assert preview("generate_sequence", "end=0").stdout.split()[:2] == ["value", "BIGINT"]
    assert rows("generate_sequence", "end=0") == []


def test_the_limit_stops_a_source_that_is_huge_or_endless():
    assert rows("generate_sequence", f"end={10**15}") == [{"value": n} for n in range(10)]
    assert rows("generate_sequence", "rate=50", "--limit=30") == [{"value": n} for n in range(30)]


def test_a_limit_of_zero_shows_every_row():
    lines = preview("generate_sequence", "end=2500", "--limit=0").stdout.splitlines()
    assert [int(line) for line in lines[3:]] == list(range(2500))


def test_a_reader_that_leaves_ends_an_endless_preview_quietly():
    command = [support.binary(), "preview", "generate_sequence", "--limit=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"value" in process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        options = {"capture_output": False, "stdout": full, "stderr": subprocess.PIPE}
        done = preview("generate_sequence", "end=3", status=1, **options)
    assert "No space left" in done.stderr


def test_bad_data_fails_with_its_place(numbers):
    error = preview(*numbers, status=1).stderr
    assert "numbers.csv" in error
    assert "three" in error


def test_other_outputs_are_counted_and_can_be_shown(numbers):
    source = *numbers, "error_handling=bad"
    assert rows(*source) == [{"n": 1}, {"n": 2}, {"n": 4}]
    assert "1 row went to other outputs" in preview(*source).stderr
    assert [row["failed_row"] for row in rows(*source, "--output=bad")] == ["three"]
    assert "bad" in preview(*source, "--output=worse", status=2).stderr


def test_run_has_no_limit():
    assert len(support.cli("run", "generate_sequence", "end=30").stdout.splitlines()) == 3 + 30


def test_only_a_source_can_be_previewed():
    assert "only a source" in preview("filter", "keep=true", status=2).stderr
