"""`to_arrow` and `from_arrow`, against pyarrow's reader and writer."""

import datetime
from decimal import Decimal

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from apache_beam.transforms.window import FixedWindows, TimestampedValue

import tiebeam

UTC = datetime.timezone.utc


def stream(*batches, **options):
    sink = pa.BufferOutputStream()
    settings = pa.ipc.IpcWriteOptions(**options)
    with pa.ipc.new_stream(sink, batches[0].schema, options=settings) as writer:
        for batch in batches:
            writer.write(batch)
    return sink.getvalue().to_pybytes()


def read(element):
    return pa.ipc.open_stream(element).read_all()


def decode(runner, streams, schema, **options):
    step = tiebeam.FromArrow(schema, **options)
    return runner.run(lambda p: p | beam.Create(streams, reshuffle=False) | step).rows


def test_columns_and_rows_give_the_same_batches(runner, tmp_path):
    ids = range(5000)
    table = pa.table({"id": ids, "s": [None if i % 7 == 0 else "é" * (i % 5) for i in ids]})
    pq.write_table(table, tmp_path / "a.parquet")

    def build(p):
        columns = p | tiebeam.ReadParquet(tmp_path / "a.parquet")
        forms = {"columns": columns, "rows": columns | tiebeam.Filter("id % 1 = 0")}
        return {
            f"{form} {codec}": rows | tiebeam.ToArrow(batch_size=1999, compression=codec)
            for form, rows in forms.items()
            for codec in ("none", "lz4", "zstd")
        }

    found = runner.run(build).rows
    sizes = [len(found[f"rows {codec}"][0][0]) for codec in ("none", "lz4", "zstd")]
    assert sizes[0] > sizes[1] > sizes[2]
    for batches in found.values():
        tables = [read(batch) for (batch,) in batches]
        assert sorted(map(len, tables)) == [1002, 1999, 1999]
        assert pa.concat_tables(tables).sort_by("id") == table


def test_a_batch_of_wide_rows_ends_early(runner):
    def build(p):
        rows = p | tiebeam.GenerateSequence(end=40) | tiebeam.Select("repeat('x', 1000000) AS s")
        return rows | tiebeam.ToArrow() | beam.Map(lambda row: len(read(row.batch)))

    counts = runner.run(build).rows
    assert sum(counts) == 40
    assert 1 < max(counts) <= 17


@pytest.mark.parametrize(("field", "sizes"), [(None, [2] * 30), ("at", [20] * 3)])
def test_timestamps_survive_with_or_without_a_column(runner, field, sizes):
    def build(p):
        batches = (
            p
            | tiebeam.GenerateSequence(end=60)
            | beam.Map(lambda row: TimestampedValue(row, row.value % 30 - 10))
            | beam.WindowInto(FixedWindows(10))
            | tiebeam.ToArrow(timestamp_field=field)
        )
        rows = batches | tiebeam.FromArrow("value BIGINT", timestamp_field=field)
        return {
            "sizes": batches | beam.Map(lambda row: len(read(row.batch))),
            "rows": rows
            | beam.Map(
                lambda row, t=beam.DoFn.TimestampParam, w=beam.DoFn.WindowParam: (
                    (row.value, int(t), int(w.start))
                )
            ),
        }

    found = runner.run(build).rows
    assert found["sizes"] == sizes
    assert sorted(found["rows"]) == [(n, n % 30 - 10, n % 30 // 10 * 10 - 10) for n in range(60)]


def test_batches_leave_early_when_too_many_are_open(runner):
    """Each has a builder for every column, so these pass the limit before a timestamp recurs."""
    names = [f"c{place}" for place in range(400)]

    def build(p):
        return (
            p
            | tiebeam.GenerateSequence(end=1000)
            | beam.Map(lambda row: TimestampedValue(row, row.value % 500))
            | tiebeam.Select([f"value AS {name}" for name in names])
            | tiebeam.ToArrow()
            | beam.Map(lambda row: read(row.batch)["c399"].to_pylist())
        )

    assert sorted(runner.run(build).rows) == [[n] for n in range(1000)]


def test_other_layouts_of_the_same_values(runner):
    pairs = pa.large_list(pa.struct([("key", pa.string_view()), ("value", pa.uint8())]))
    columns = {
        "dictionary": ("STRING", pa.array(["a", None]).dictionary_encode(), "a"),
        "view": ("STRING", pa.array(["v" * 20, None], pa.string_view()), "v" * 20),
        "large": ("BYTES", pa.array([b"b", None], pa.large_binary()), b"b"),
        "unsigned": ("BIGINT", pa.array([7, None], pa.uint64()), 7),
        "whole": ("INT", pa.array([7.0, None]), 7),
        "scale": ("DECIMAL(9,2)", pa.array([Decimal("1.5"), None]), Decimal("1.50")),
        "nanos": ("TIMESTAMP", pa.array([10**9, None], pa.timestamp("ns")), 1),
        "vector": ("ARRAY<DOUBLE>", pa.array([[1, 2], None], pa.list_(pa.float32(), 2)), [1, 2]),
        "pairs": ("MAP<STRING, INT>", pa.array([[("k", 1)], None], pairs), {"k": 1}),
        "nothing": ("DATE", pa.array([None, None], pa.float64()), None),
    }
    batch = pa.record_batch({name: columns[name][1] for name in reversed(columns)})
    schema = ", ".join(f"{name} {kind}" for name, (kind, *_) in columns.items())
    streams = [stream(batch[:1], batch[:0], batch[1:], compression="zstd"), stream(batch[:0])]
    assert decode(runner, streams, schema) == [
        tuple(value for *_, value in columns.values()),
        (None,) * len(columns),
    ]


def test_bad_values_and_damaged_streams_are_set_aside(runner):
    good = stream(pa.record_batch({"n": [1, 300, None, 4], "s": list("abcd")}))
    not_text = good.replace(b"abcd", b"ab\xffd")
    damaged = [b"", b"not Arrow", good[:-30], good + good, not_text]
    found = decode(
        runner, [good, *damaged], "n TINYINT NOT NULL, s STRING", error_handling={"output": "bad"}
    )
    assert found["output"] == [(1, "a"), (4, "d")]
    assert [(message, read(row).to_pylist()) for message, row, _ in found["bad"][:2]] == [
        ("column 'n': 300 does not fit a TINYINT exactly", [{"n": 300, "s": "b"}]),
        ("column 'n' holds a null, but is declared NOT NULL", [{"n": None, "s": "c"}]),
    ]
    assert [row for _, row, _ in found["bad"][2:]] == damaged
    assert all("not a valid Arrow IPC stream" in message for message, *_ in found["bad"][2:])
    with pytest.raises(RuntimeError, match="not a valid Arrow IPC stream"):
        decode(runner, [good[:-30]], "n INT, s STRING")


@pytest.mark.parametrize("kind", ["INT", "BIGINT"])  # As rows, and as columns.
def test_a_column_gives_the_timestamps_whether_or_not_they_differ(runner, kind):
    seconds = [[7, 7], [8, 9], [None, None]]
    streams = [
        stream(
            pa.record_batch(
                {"n": [1, 2], "at": pa.array(at, pa.timestamp("s")).cast("timestamp[us]")}
            )
        )
        for at in seconds
    ]

    def build(p):
        step = tiebeam.FromArrow(
            f"n {kind}", timestamp_field="at", error_handling={"output": "bad"}
        )
        outputs = p | beam.Create(streams, reshuffle=False) | step
        times = outputs["output"] | beam.Map(lambda _, t=beam.DoFn.TimestampParam: int(t))
        return {"times": times, "bad": outputs["bad"] | tiebeam.Select("error_message")}

    assert runner.run(build).rows == {
        "times": [7, 7, 8, 9],
        "bad": [("column 'at' holds a null, but is declared NOT NULL",)] * 2,
    }


def test_nanoseconds_are_dropped_only_when_asked(runner):
    streams = [stream(pa.record_batch({"t": pa.array([10**9 + 1], pa.timestamp("ns"))}))]
    with pytest.raises(RuntimeError, match=r"column 't'.*truncate_timestamps"):
        decode(runner, streams, "t TIMESTAMP")
    assert decode(runner, streams, "t TIMESTAMP", truncate_timestamps=True) == [(1,)]


@pytest.mark.parametrize(
    ("transform", "complaint"),
    [
        (tiebeam.ToArrow(timestamp_field="value"), "already has a field 'value'"),
        (tiebeam.ToArrow(batch_size=0), "batch_size"),
        (tiebeam.FromArrow("a INT"), "must hold BYTES"),
        (tiebeam.ToArrow() | tiebeam.FromArrow("a INT", timestamp_field="a"), "also in the schema"),
    ],
)
def test_mistakes_are_refused_at_once(runner, transform, complaint):
    with pytest.raises(tiebeam.TiebeamError, match=complaint):
        runner.pipeline() | tiebeam.GenerateSequence(end=1) | transform
