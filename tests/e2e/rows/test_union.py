"""union, from each kind of caller."""

import json

import apache_beam as beam
import pytest
from apache_beam.transforms import window
from apache_beam.yaml.yaml_transform import expand_pipeline

import tiebeam
from support import assert_same_rows, cli, duckdb_rows, typed_rows

# The columns of three inputs, as SQL that both engines read. Every pair of types widens.
TABLES = {
    "today": [
        "value AS id",
        "CAST(value AS SMALLINT) AS small",
        "CAST(value AS INT) + 16777217 AS medium",
        "CAST('1.25' AS DECIMAL(5,2)) AS price",
        "CAST('2031-02-03' AS DATE) AS seen",
    ],
    "archive": [
        "CAST('2030-01-02 03:04:05.678901' AS TIMESTAMP) AS seen",
        "value * 1000000000000 AS PRICE",
        "CAST(value AS INT) AS Id",
        "CAST(0.5 AS FLOAT) AS small",
        "'n' || value AS note",
    ],
    "manual": ["CAST(0.25 AS DOUBLE) AS medium", "CAST('0.001' AS DECIMAL(4,3)) AS price"],
}


@pytest.mark.portable
def test_a_union_agrees_with_duckdb(runner):
    def build(pipeline):
        numbers = pipeline | tiebeam.GenerateSequence(end=1500)
        tables = {tag: numbers | tag >> tiebeam.Select(fields) for tag, fields in TABLES.items()}
        everything = tables | tiebeam.Union()
        return {"rows": everything, "total": everything | tiebeam.Aggregate(fields=["sum(id)"])}

    query = " UNION ALL BY NAME ".join(
        f"SELECT {', '.join(fields)} FROM range(1500) t(value)" for fields in TABLES.values()
    )
    rows = runner.run(build).rows
    assert_same_rows(rows["rows"], duckdb_rows(query))
    assert rows["total"] == duckdb_rows(f"SELECT sum(id) FROM ({query})")


def test_inputs_come_as_a_list_a_tuple_or_alone_and_keep_their_windows(runner):
    def build(pipeline):
        parts = [typed_rows(pipeline, {f"c{n}": int}, [(n,)]) for n in range(12)]
        stamp = beam.Map(lambda row: window.TimestampedValue(row, 25))
        timed = (
            parts[0]
            | stamp.with_output_types(parts[0].element_type)
            | beam.WindowInto(window.FixedWindows(10))
        )
        twice = (timed, timed) | "Twice" >> tiebeam.Union()
        return {
            "list": parts | "List" >> tiebeam.Union(),
            "twice": twice | beam.Map(lambda row, w=beam.DoFn.WindowParam: (*row, int(w.start))),
            "alone": parts[1] | "Alone" >> tiebeam.Union(),
        }

    rows = runner.run(build).rows
    diagonal = [tuple(n if n == at else None for at in range(12)) for n in range(12)]
    assert_same_rows(rows["list"], diagonal)
    assert rows["twice"] == [(0, 20), (0, 20)]
    assert rows["alone"] == [(1,)]


def test_a_precompiled_union_keeps_the_order_of_its_inputs_when_upgraded(runner, tmp_path):
    flags = ["--input", "z=a BIGINT NOT NULL", "--input", "y=b STRING NOT NULL, a INT NOT NULL"]
    file = tmp_path / "union.pb"
    file.write_bytes(cli("expand", "union", *flags, "--format", "pb", text=False).stdout)
    cli("upgrade", file)

    def build(pipeline):
        z = typed_rows(pipeline, {"a": int}, [(1,)])
        y = z | tiebeam.Select(["'b' AS b", "2::INT AS a"])
        return {"y": y, "z": z} | tiebeam.Precompiled(file)

    assert_same_rows(runner.run(build).rows, [(1, None), (2, "b")])


def test_the_command_line_numbers_inputs_that_have_no_tag():
    done = cli("expand", "union", "--input", "a INT", "--input", "a STRING", status=1)
    assert "'a' is INT in input '0' and STRING in input '1'" in done.stderr
    assert "Inputs: one or more, named by the caller" in cli("describe", "union").stdout


def test_yaml_names_the_inputs(runner, service):
    urn = "beam:schematransform:tiebeam:union:v1"
    rows = [{"a": 1, "b": "x"}, {"a": None, "b": "y"}]
    steps = [
        {"type": "Create", "name": "A", "config": {"elements": rows[:1]}},
        {"type": "Create", "name": "B", "config": {"elements": [{"b": "y"}]}},
        {"type": "Union", "input": {"first": "A", "second": "B"}},
        {"type": "AssertEqual", "input": "Union", "config": {"elements": rows}},
    ]
    remote = {"type": "remote", "config": {"address": service.address}}
    pipeline = runner.pipeline()
    providers = [remote | {"transforms": {"Union": urn}}]
    expand_pipeline(
        pipeline, json.dumps({"pipeline": {"transforms": steps}, "providers": providers})
    )
    assert pipeline.run().wait_until_finish() == "DONE"
