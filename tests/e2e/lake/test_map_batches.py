"""`MapBatches` hands a function Arrow batches, and takes back what it returns."""

import datetime
import subprocess
import sys
import typing
from decimal import Decimal

import apache_beam as beam
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from apache_beam.transforms import trigger
from apache_beam.transforms.window import FixedWindows, SlidingWindows, TimestampedValue
from apache_beam.utils.timestamp import Timestamp
from apache_beam.utils.windowed_value import PaneInfo, PaneInfoTiming, WindowedValue

import support
import tiebeam

DAY = datetime.date(1969, 7, 20)
# A type, a value, and the Arrow type that the function is given.
TYPES = {
    "BOOLEAN": (True, "bool"),
    "TINYINT": (-128, "int8"),
    "SMALLINT": (-300, "int16"),
    "INT": (-(2**31), "int32"),
    "BIGINT": (2**63 - 1, "int64"),
    "FLOAT": (1.5, "float"),
    "DOUBLE": (0.1, "double"),
    "DECIMAL(38,10)": (Decimal("-" + "9" * 28 + "." + "9" * 10), "decimal128(38, 10)"),
    "STRING": ("é\0", "string"),
    "BYTES": (b"\xff", "binary"),
    "DATE": (DAY, "date32[day]"),
    "TIMESTAMP": (Timestamp(-1, 999_999), "timestamp[us, tz=UTC]"),
    "ARRAY<ARRAY<INT>>": ([[1, None], [], None], "list<element: list<element: int32>>"),
    "MAP<STRING, DATE>": ({"a": DAY, "b": None}, "map<string, date32[day]>"),
    "STRUCT<a INT NOT NULL, b ARRAY<DECIMAL(3,1)>>": (
        {"a": 1, "b": [Decimal("0.5")]},
        "struct<a: int32 not null, b: list<element: decimal128(3, 1)>>",
    ),
}


def numbers(pipeline, count):
    return pipeline | tiebeam.GenerateSequence(end=count)


def doubled(batch):
    return batch.set_column(0, "value", pc.multiply(batch["value"], 2))


def with_time(row, t=beam.DoFn.TimestampParam, w=beam.DoFn.WindowParam):
    return (*row, int(t), int(w.start))


def timed(pipeline, windows=FixedWindows(10)):  # noqa: B008
    """Row n is at n // 2 seconds."""
    rows = numbers(pipeline, 40) | beam.Map(lambda row: TimestampedValue(row, row.value // 2))
    return rows | beam.WindowInto(windows)


@pytest.mark.portable
def test_a_function_of_batches_keeps_windows_and_timestamps(runner):
    def build(p):
        offset = beam.pvalue.AsSingleton(p | beam.Create([1000]))
        step = tiebeam.MapBatches(
            lambda batch, offset: pa.table({"n": pc.add(batch["value"], offset)}),
            offset,
            schema="n INT",
        )
        return timed(p) | step | beam.Map(with_time)

    expected = [(n + 1000, n // 2, n // 20 * 10) for n in range(40)]
    assert sorted(runner.run(build).rows) == expected


def test_every_type_survives_each_kind_of_result(runner):
    schema = ", ".join(f"c{place} {kind}" for place, kind in enumerate(TYPES))
    values = tuple(value for value, _ in TYPES.values())
    rows = [values, (None,) * len(values)]

    def check_types(batch):
        assert isinstance(batch, pa.RecordBatch)
        assert list(map(str, batch.schema.types)) == [arrow for _, arrow in TYPES.values()]
        return batch

    functions = {
        "batch": check_types,
        "table": lambda batch: pa.Table.from_batches([batch[:1], batch[1:]]),
        "pandas": lambda batch: batch.to_pandas(integer_object_nulls=True),
        "pandas on arrow": lambda batch: batch.to_pandas(types_mapper=pd.ArrowDtype),
        "polars": pl.from_arrow,
    }

    def build(p):
        source = p | beam.Create(rows, reshuffle=False) | tiebeam.AsRows(schema)
        outputs = {name: source | tiebeam.MapBatches(fn) for name, fn in functions.items()}
        careful = tiebeam.MapBatches(check_types, error_handling={"output": "bad"})
        return outputs | {"checked": (source | careful)["output"]}

    assert runner.run(build).rows == dict.fromkeys([*functions, "checked"], rows)


def test_pandas_keeps_empty_maps_and_nans_that_cannot_be_null(runner):
    def frame(_):
        return pd.DataFrame(
            {
                "z": pd.Categorical(["a", None]),
                "scores": [np.array([np.nan]), np.nan],
                "m": [{}, np.nan],
                "deep": [[{"m": {"k": {}}}], []],
            },
            index=[7, 7],
        )

    schema = (
        "scores ARRAY<DOUBLE NOT NULL>, m MAP<INT, DATE>, z STRING, "
        "deep ARRAY<STRUCT<m MAP<STRING, MAP<INT, INT>>>>"
    )
    rows = runner.run(lambda p: numbers(p, 1) | tiebeam.MapBatches(frame, schema=schema)).rows
    np.testing.assert_equal(rows, [([np.nan], {}, "a", [{"m": {"k": {}}}]), (None, None, None, [])])


def test_a_function_cannot_ask_for_one_elements_window():
    with pytest.raises(tiebeam.TiebeamError, match="cannot take WindowParam"):
        tiebeam.MapBatches(lambda batch, window=beam.DoFn.WindowParam: batch)


def test_decimals_with_no_precision_survive(runner):
    class Price(typing.TypedDict):
        amounts: list[Decimal]

    amounts = [Decimal("-" + "9" * 38), Decimal("1e-38"), Decimal(1) / 3, Decimal(0)]

    def build(p):
        rows = (
            p | beam.Impulse() | beam.Map(lambda _: {"amounts": amounts}).with_output_types(Price)
        )
        return rows | tiebeam.MapBatches(lambda batch: batch)

    assert runner.run(build).rows == [(amounts,)]


def test_pythons_decimals_can_be_computed_with(runner):
    def build(p):
        rows = p | beam.Create([{"price": Decimal("1.505")}])
        schema = pa.schema([("price", pa.decimal128(9, 2)), ("parts", pa.large_list(pa.float32()))])
        in_arrow = tiebeam.MapBatches(
            lambda batch: pa.table({"price": pc.multiply(batch["price"], 2), "parts": [[0.1]]}),
            schema=schema,
        )
        return {"arrow": rows | in_arrow, "polars": rows | tiebeam.MapBatches(pl.from_arrow)}

    assert runner.run(build).rows == {
        "arrow": [(Decimal("3.01"), [float(np.float32(0.1))])],
        "polars": [(Decimal("1.505"),)],
    }


def test_each_new_row_gets_the_timestamp_of_the_row_it_came_from(runner):
    def shuffle(batch):
        kept = batch.filter(pc.not_equal(pc.bit_wise_and(batch["value"], 3), 0))
        return kept.sort_by([("value", "descending")])

    def sized(fn):
        return lambda batch: fn(batch.append_column("size", pa.repeat(len(batch), len(batch))))

    def build(p):
        rows, schema = timed(p, SlidingWindows(20, 10)), "value BIGINT, size INT"
        steps = {
            "default": tiebeam.MapBatches(sized(shuffle), schema=schema),
            "column": tiebeam.MapBatches(sized(shuffle), schema=schema, timestamp_field="at"),
            "in order": tiebeam.MapBatches(sized(lambda b: b), schema=schema, row_for_row=True),
        }
        return {tag: rows | step | tag >> beam.Map(with_time) for tag, step in steps.items()}

    def expected(kept, size_in):
        starts = [(n, n // 20 * 10 - back) for n in range(40) if kept(n) for back in (10, 0)]
        return sorted((n, size_in(start), n // 2, start) for n, start in starts)

    assert {tag: sorted(rows) for tag, rows in runner.run(build).rows.items()} == {
        "default": expected(lambda n: n % 4, lambda _: 2),
        "column": expected(lambda n: n % 4, lambda start: 20 if start else 40),
        "in order": expected(lambda _: True, lambda start: 20 if start else 40),
    }


def test_panes_survive(runner):
    panes = [
        PaneInfo(True, False, PaneInfoTiming.EARLY, 0, -1),
        PaneInfo(False, False, PaneInfoTiming.ON_TIME, 1, 0),
        PaneInfo(False, True, PaneInfoTiming.LATE, 2, 1),
    ]
    window = beam.window.GlobalWindow()

    def build(p):
        return (
            numbers(p, 9)
            | beam.WindowInto(
                beam.window.GlobalWindows(),
                trigger=trigger.Repeatedly(trigger.AfterCount(1)),
                accumulation_mode=trigger.AccumulationMode.DISCARDING,
            )
            | beam.Map(lambda row: WindowedValue(row, 5, [window], panes[row.value % 3]))
            | tiebeam.MapBatches(doubled)
            | beam.Map(lambda row, pane=beam.DoFn.PaneInfoParam: (row.value, repr(pane)))
        )

    assert sorted(runner.run(build).rows) == [(2 * n, repr(panes[n % 3])) for n in range(9)]


def test_results_may_be_empty_smaller_or_larger(runner):
    functions = {
        "none": lambda _: None,
        "no rows": lambda batch: batch[:0],
        "no columns": lambda _: pd.DataFrame(),
        "grouped": lambda batch: batch.to_pandas().assign(n=1).groupby("value").sum()[[]],
        "repeated": lambda batch: pa.concat_batches([batch] * 2),
    }

    def build(p):
        rows = numbers(p, 2)
        outputs = {name: rows | tiebeam.MapBatches(fn) for name, fn in functions.items()}
        return outputs | {"no input": numbers(p, 0) | tiebeam.MapBatches(lambda _: 1 / 0)}

    nothing = dict.fromkeys(["none", "no rows", "no columns", "no input"], [])  # noqa: RUF024
    assert runner.run(build).rows == nothing | {
        "grouped": [(0,), (1,)],
        "repeated": [(0,), (1,)] * 2,
    }


def test_a_large_result_crosses_in_pieces(runner):
    def build(p):
        grow = tiebeam.MapBatches(lambda _: pa.table({"s": ["x" * 2**20] * 40}), schema="s STRING")
        return numbers(p, 1) | grow | tiebeam.Aggregate(fields="sum(length(s))")

    assert runner.run(build).rows == [(40 * 2**20,)]


def test_set_up_runs_once_and_batches_have_their_size(runner, tmp_path):
    def load():
        with (tmp_path / "loads").open("a") as log:
            log.write("loaded\n")
        return {"weight": 3}

    def predict(batch, model, names, *, bias):
        score = model["weight"] * len(batch) + bias
        return pl.DataFrame({"name": [names[len(batch)]], "score": [score]})

    def build(p):
        names = p | "names" >> beam.Create([(1000, "full"), (500, "rest")])
        return numbers(p, 2500) | tiebeam.MapBatches(
            predict,
            beam.pvalue.AsDict(names),
            bias=beam.pvalue.AsSingleton(p | "bias" >> beam.Create([0.5])),
            schema="name STRING, score DOUBLE",
            setup=load,
            batch_size=1000,
        )

    found = runner.run(build, direct_num_workers=2, direct_running_mode="multi_threading").rows
    assert sum(score - 0.5 for _, score in found) == 7500
    assert sorted(found) == [("full", 3000.5), ("full", 3000.5), ("rest", 1500.5)]
    assert (tmp_path / "loads").read_text() == "loaded\n"


@pytest.mark.parametrize(
    ("result", "options", "complaint"),
    [
        (pa.table({"m": [1]}), {}, r"lacks the column 'n' that the schema has; it has \(m"),
        (pa.table({"n": [1], "more": [1]}), {}, "has a column 'more' that the schema lacks"),
        (pa.table({"n": ["1"]}), {}, "column 'n' holds a STRING where the schema has an INT"),
        (pa.table({"n": [2.5]}), {}, "column 'n': 2.5 does not fit an INT"),
        (pa.table({"n": [{"a": 1}]}), {"schema": "n STRUCT<a STRING>"}, "column 'n.a' holds"),
        (pd.DataFrame({"n": [1, "a"]}), {}, "column 'n' cannot be made an Arrow array"),
        (pd.DataFrame({"n": [{"a": 1.5}]}), {"schema": "n MAP<STRING, INT>"}, "1.5 does not fit"),
        (
            pd.DataFrame({"n": [{"m": {}, "more": 1}]}),
            {"schema": "n STRUCT<m MAP<STRING, INT>>"},
            "has a column 'n.more' that the schema lacks",
        ),
        (
            pd.DataFrame({"n": [DAY, datetime.datetime(2031, 2, 3, 4)]}, dtype=object),
            {"schema": "n TIMESTAMP"},
            "column 'n' .* mixes dates with datetimes",
        ),
        (pa.table({"n": [1]}), {"timestamp_field": "at"}, "lacks the column 'at'"),
        (pa.table({"n": [1, 2]}), {"row_for_row": True}, "given 1 rows and returned 2"),
        ([1], {"error_handling": {"output": "bad"}}, "returned a list; it must return"),
        (pa.table({"n": ["1"]}), {"error_handling": {"output": "bad"}}, "column 'n' holds a STR"),
    ],
)
def test_a_wrong_result_fails_the_job_and_is_named(runner, result, options, complaint):
    step = tiebeam.MapBatches(lambda _: result, **{"schema": "n INT"} | options)
    with pytest.raises(Exception, match=complaint):
        runner.run(lambda p: numbers(p, 1) | step)


def test_bad_rows_are_found_and_the_others_go_on(runner):
    def fragile(batch):
        values = batch["value"].to_pylist()
        if 3 in values:
            raise KeyError("three")
        return pa.table(
            {
                "n": [{5: None, 7: 300}.get(n, n) for n in values],
                "x": [[1e39 if n == 21 else 0.1] for n in values],
                "d": [{"m": 0.125 if n == 39 else 0.1} for n in values],
            }
        )

    def build(p):
        schema = "n TINYINT NOT NULL, x ARRAY<FLOAT>, d STRUCT<m DECIMAL(3,2)>"
        outputs = timed(p) | tiebeam.MapBatches(
            fragile, schema=schema, row_for_row=True, error_handling={"output": "bad"}
        )
        return {
            "output": outputs["output"] | tiebeam.Select("n") | "good" >> beam.Map(with_time),
            "bad": outputs["bad"]
            | tiebeam.Select(["failed_row.value", "error_message", "source"])
            | "bad" >> beam.Map(with_time),
        }

    causes = {
        3: "KeyError: 'three'",
        5: "ValueError: column 'n' holds a null, but is declared NOT NULL",
        7: "ValueError: column 'n' holds a value that does not fit TINYINT exactly",
        21: "ValueError: column 'x' holds a value that does not fit FLOAT exactly",
        39: "ValueError: column 'd.m' holds a value that does not fit DECIMAL(3,2) exactly",
    }
    outcome = runner.run(build)
    times = {n: (n // 2, n // 20 * 10) for n in range(40)}
    assert sorted(outcome.rows["output"]) == [(n, *times[n]) for n in times if n not in causes]
    assert sorted(outcome.rows["bad"]) == [(n, causes[n], "MapBatches", *times[n]) for n in causes]
    assert outcome.counter("bad_rows") == len(causes)


def test_text_among_the_numbers_of_a_frame_is_a_bad_row(runner):
    def parse(batch):
        values = [n if n != 1 else "n/a" for n in batch["value"].to_pylist()]
        return pd.DataFrame({"value": values}, dtype=object)

    def build(p):
        outputs = numbers(p, 3) | tiebeam.MapBatches(parse, error_handling={"output": "bad"})
        return outputs | {"bad": outputs["bad"] | tiebeam.Select("failed_row.value")}

    assert runner.run(build).rows == {"output": [(0,), (2,)], "bad": [(1,)]}


RUN_WITHOUT_THE_PACKAGE = """
import sys
sys.modules["tiebeam"] = None
import apache_beam as beam
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
pipeline = beam_runner_api_pb2.Pipeline.FromString(sys.stdin.buffer.read())
FnApiRunner().run_via_runner_api(pipeline, beam.options.pipeline_options.PipelineOptions([]))
"""


def test_workers_need_only_beam(runner):
    pipeline = runner.pipeline()
    (
        pipeline
        | beam.Create([{"day": DAY}], reshuffle=False)
        | tiebeam.MapBatches(lambda batch: batch.to_pandas().assign(n=7), schema="day DATE, n INT")
        | beam.Map(lambda row: print(row.day, row.n))
    )
    graph = pipeline.to_runner_api(
        default_environment=beam.transforms.environments.EmbeddedPythonEnvironment.default()
    )
    done = subprocess.run(
        [sys.executable, "-c", RUN_WITHOUT_THE_PACKAGE],
        input=graph.SerializeToString(),
        capture_output=True,
        cwd=support.ROOT,
    )
    assert done.stdout == b"1969-07-20 7\n", done.stderr.decode()
