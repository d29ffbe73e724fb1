"""The writers: what others read of their files, and what a commit promises."""

import datetime
import decimal
import json
import time

import apache_beam as beam
import fastavro
import pandas
import pyarrow
import pytest
from apache_beam.transforms.window import FixedWindows, Sessions, TimestampedValue

import support
from e2e.files.helpers import assert_mentions, names_in, read, write

SCHEMA = (
    "s STRING, b BOOLEAN, i TINYINT, n BIGINT, f FLOAT, x DOUBLE, d DECIMAL(38,2), raw BYTES, "
    "day DATE, at TIMESTAMP, tags ARRAY<STRING>, m MAP<INT, DOUBLE>, r STRUCT<t TIMESTAMP>"
)
NULLS = dict.fromkeys(["s", "b", "i", "n", "f", "x", "d", "raw", "day", "at", "tags", "m", "r"])
TEXTS = ["", " ", "NULL", "NA", "\\N", "007", 'a"b', "a,b;c", "a\r\nb\r", "\ufeffé😀", "\0", "=1"]
ROWS = [
    NULLS,
    *(NULLS | {"s": text, "raw": ""} for text in TEXTS),
    NULLS
    | {
        "b": False,
        "i": -128,
        "n": -(2**63),
        "f": 0.1,
        "x": 5e-324,
        "d": -1.05,
        "raw": "AP8=",
        "tags": [],
    },
    NULLS
    | {
        "n": 2**63 - 1,
        "f": "inf",
        "x": "nan",
        "raw": "NULL",
        "day": "0001-01-01",
        "m": {"-1": None},
    },
    NULLS
    | {"x": 0.1 + 0.2, "d": 10**35, "at": "1969-12-31 23:59:59.999999", "tags": ["", None, '"']},
    NULLS | {"x": -0.0, "r": {"t": "9999-12-31 23:59:59"}},
]
CODECS = {
    "csv": ["none", "gzip", "zstd", "bzip2", "lz4", "xz"],
    "json": ["none", "zstd"],
    "avro": ["none", "deflate", "snappy", "zstd", "bzip2", "xz"],
}


def sequence(p, service, end, fields):
    numbers = p | "numbers" >> service.transform("generate_sequence", end=end)
    return numbers | "select" >> service.transform("select", fields=fields)


@pytest.fixture(scope="module")
def written(runner, service, tmp_path_factory):
    """A folder with ROWS in every format and codec, each under FORMAT-CODEC."""
    folder = tmp_path_factory.mktemp("written")
    source = write(folder / "source", "\n".join(map(json.dumps, ROWS)))

    def build(p):
        rows = p | service.transform("read_json", path=source, schema=SCHEMA)
        for format, codecs in CODECS.items():
            for codec in codecs:
                path = folder / f"{format}-{codec}/part"
                sink = service.transform(f"write_{format}", path=path, compression=codec)
                rows | f"{format}-{codec}" >> sink

    runner.run(build)
    return folder


@pytest.mark.portable
@pytest.mark.parametrize("format", CODECS)
@pytest.mark.full("flink", "spark")
def test_every_value_reads_back_exactly(written, format):
    expected = sorted(map(repr, read("read_json", written / "source", schema=SCHEMA)))
    assert read("read_json", written / "source", schema=SCHEMA)[:-3] == ROWS[:-3]
    for codec in CODECS[format]:
        rows = read(f"read_{format}", written / f"{format}-{codec}", schema=SCHEMA)
        assert sorted(map(repr, rows)) == expected, codec


def test_pandas_reads_csv_and_json(written):
    for codec in CODECS["csv"]:
        (path,) = (written / f"csv-{codec}").glob("part*")
        source = pyarrow.input_stream(path) if codec == "lz4" else path
        frame = pandas.read_csv(source, dtype=str, keep_default_na=False, engine="python")
        assert list(frame.columns) == list(NULLS)
        assert list(frame.s[1:13]) == TEXTS
        assert float(frame.x[15]) == 0.1 + 0.2
    (path,) = (written / "json-zstd").glob("part*")
    lines = [line for line in pyarrow.input_stream(path).read().split(b"\n") if line]
    assert [json.loads(line) for line in lines] == read("read_json", path, schema=SCHEMA)


def test_fastavro_reads_avro(written):
    for codec in CODECS["avro"]:
        (path,) = (written / f"avro-{codec}").glob("part*")
        with path.open("rb") as file:
            rows = list(fastavro.reader(file))
        assert [row["s"] for row in rows[:13]] == [None, *TEXTS]
        assert (rows[13]["d"], rows[13]["raw"]) == (decimal.Decimal("-1.05"), b"\0\xff")
        assert (rows[14]["day"], rows[14]["m"]) == (datetime.date(1, 1, 1), {"-1": None})
        assert rows[15]["at"].isoformat() == "1969-12-31T23:59:59.999999+00:00"


def test_a_decimal_with_no_declared_scale_stays_one_in_avro(runner, service, tmp_path):
    rows = [(decimal.Decimal("1.500"),), (decimal.Decimal("-7"),)]
    sink = service.transform("write_avro", path=tmp_path / "part")
    runner.run(lambda p: support.typed_rows(p, {"d": decimal.Decimal}, rows) | sink)
    found = runner.run(lambda p: p | service.transform("read_avro", path=tmp_path)).rows
    assert sorted(map(repr, found)) == sorted(map(repr, rows))


def test_nine_rows_in_three_shards_once_even_when_bundles_repeat(runner, service, tmp_path):
    def build(p):
        rows = sequence(p, service, 9, ["value AS n", "NULLIF(value, 3) * 0.5e0 AS half"])
        return {
            "csv": rows
            | "csv" >> service.transform("write_csv", path=tmp_path / "a", num_shards=3),
            "json": rows | "json" >> service.transform("write_json", path=tmp_path / "b"),
        }

    summaries = runner.run(build, direct_runner_bundle_repeat=1).rows
    shards = [f"a-0000{n}-of-00003.csv" for n in range(3)]
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "_SUCCESS",
        *shards,
        "b-00000-of-00001.json",
    ]
    assert sorted(set(summaries["csv"])) == [
        (str(tmp_path / name), 3, (tmp_path / name).stat().st_size) for name in shards
    ]
    frame = pandas.concat(pandas.read_csv(tmp_path / name) for name in shards)
    lines = pandas.read_json(tmp_path / "b-00000-of-00001.json", lines=True)
    for table in (frame, lines):
        assert sorted(table.n) == list(range(9))
        assert (table.half.sum(), table.half.isna().sum()) == (16.5, 1)


def test_output_is_replaced_only_when_asked(runner, service, tmp_path):
    def run(end, **options):
        sink = service.transform("write_csv", path=tmp_path / "part", **options)
        runner.run(lambda p: sequence(p, service, end, ["value"]) | sink)

    write(tmp_path / "part-of-something-else.csv", "")
    run(4, num_shards=2)
    before = names_in(tmp_path)
    with pytest.raises(RuntimeError, match="already exists; set `overwrite`"):
        run(1)
    assert [name for name in names_in(tmp_path) if not name.startswith(".")] == before
    run(0, overwrite=True)
    assert names_in(tmp_path) == ["_SUCCESS", "part-00000-of-00001.csv", before[-1]]
    assert (tmp_path / "part-00000-of-00001.csv").read_text() == "value\n"


def test_a_failed_job_publishes_nothing(runner, service, tmp_path):
    sink = service.transform("write_text", path=tmp_path / "part")
    with pytest.raises(RuntimeError, match="would read back as several records"):
        runner.run(lambda p: p | beam.Create(["a", "b\nc"]).with_output_types(str) | sink)
    assert names_in(tmp_path) == []


@pytest.mark.portable
@pytest.mark.full("flink", "spark")
def test_partition_values_stay_in_the_folder_and_read_back(runner, service, tmp_path):
    keys = ["../../out", "/a/", "..", "é?", "50%", "a=b", "", None, "__HIVE_DEFAULT_PARTITION__"]
    keys += [f"k{n}" for n in range(40)]
    rows = [(key, n) for n, key in enumerate(keys * 2)]
    folder = tmp_path / "a/b"

    def build(p):
        table = support.typed_rows(p, {"key": str | None, "n": int}, rows)
        for name, shards in {"direct": 0, "sharded": 1}.items():
            options = {
                "path": folder / name / "part",
                "partition_by": ["key"],
                "num_shards": shards,
            }
            table | name >> service.transform("write_json", **options)

    runner.run(build)
    for name in ("direct", "sharded"):
        found = [(row["key"], row["n"]) for row in read("read_json", folder / name)]
        support.assert_same_rows(found, rows)
    files = [name for name in names_in(tmp_path) if not name.endswith("_SUCCESS")]
    assert all(name.startswith("a/b/") and name.count("/") == 4 for name in files)
    assert len([name for name in files if "/sharded/" in name]) == len(keys)


def test_each_window_has_its_own_files(runner, service, tmp_path):
    def build(p):
        stamp = beam.Map(lambda n: TimestampedValue(str(n), n)).with_output_types(str)
        lines = p | beam.Create([1, 2, 61]) | stamp
        for name, windows in {"fixed": FixedWindows(60), "sessions": Sessions(10)}.items():
            sink = service.transform("write_text", path=tmp_path / name)
            lines | f"{name} windows" >> beam.WindowInto(windows) | name >> sink

    runner.run(build)
    assert {file.name: sorted(file.read_text().split()) for file in tmp_path.glob("*.txt")} == {
        "fixed-19700101T000000Z-19700101T000100Z-00000-of-00001.txt": ["1", "2"],
        "fixed-19700101T000100Z-19700101T000200Z-00000-of-00001.txt": ["61"],
        "sessions-19700101T000001Z-19700101T000012Z-00000-of-00001.txt": ["1", "2"],
        "sessions-19700101T000101Z-19700101T000111Z-00000-of-00001.txt": ["61"],
    }


@pytest.mark.portable
def test_a_stream_commits_each_window_as_it_closes(runner, service, tmp_path):
    if runner.name not in ("prism", "flink"):
        pytest.skip("only Prism and Flink run streams")
    pipeline = runner.pipeline(
        streaming=True, checkpointing_interval=1000, finish_bundle_before_checkpointing=True
    )
    numbers = pipeline | "numbers" >> service.transform("generate_sequence", rate=20.0)
    sink = service.transform("write_csv", path=tmp_path / "part")
    numbers | beam.WindowInto(FixedWindows(1)) | sink
    result = pipeline.run()
    try:
        deadline = time.monotonic() + 90
        while len(markers := sorted(tmp_path.glob("_SUCCESS-*"))) < 3:
            assert time.monotonic() < deadline, "no three windows were committed"
            time.sleep(0.2)
    finally:
        result.cancel()
    window = markers[1].name.removeprefix("_SUCCESS")
    values = sorted(row["value"] for row in read("read_csv", tmp_path / f"part{window}*"))
    assert values == list(range(values[0], values[0] + 20))


def test_formulas_are_guarded_and_lone_nulls_kept(runner, service, tmp_path):
    rows = [("=1+1",), (" @a",), ("-x",), ("a=b",), (None,), ("",)]

    def build(p):
        table = support.typed_rows(p, {"t": str | None}, rows)
        table | service.transform("write_csv", path=tmp_path / "a", escape_formulas=True)

    runner.run(build)
    texts = [row["t"] for row in read("read_csv", tmp_path)]
    assert texts == ["'=1+1", "' @a", "'-x", "a=b", None, ""]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["write_csv", "compression=zip"], "gzip, zstd"),
        (["write_avro", "compression=lz4"], "deflate, snappy"),
        (["write_csv", "partition_by=nn"], "did you mean 'n'"),
        (["write_csv", "partition_by=n", "partition_by=t"], "leaves no column"),
        (["write_csv", "delimiter=\\n"], "line ending"),
        (["write_text"], "one STRING column"),
        (["write_csv", "--unbounded=input"], "into windows first"),
    ],
)
def test_a_mistake_is_refused_at_expansion(tmp_path, arguments, cause):
    rest = [f"path={tmp_path}/a", "--input=n BIGINT, t STRING"]
    assert_mentions(support.cli("expand", *arguments, *rest, status=1).stderr, cause)


def test_a_number_that_would_read_back_as_null_is_refused(runner, service, tmp_path):
    sink = service.transform("write_csv", path=tmp_path / "part", null_value="2")
    with pytest.raises(RuntimeError, match="column 'value': '2' would read back as null"):
        runner.run(lambda p: sequence(p, service, 3, ["value"]) | sink)


def test_a_partition_value_that_is_too_long_for_a_folder_changes_nothing(runner, service, tmp_path):
    def run(*keys):
        sink = service.transform(
            "write_csv", path=f"{tmp_path}/", partition_by=["k"], overwrite=True
        )
        rows = [(key, len(keys)) for key in keys]
        runner.run(lambda p: support.typed_rows(p, {"k": str, "n": int}, rows) | sink)

    run("a")
    with pytest.raises(RuntimeError, match="longer than 255 bytes"):
        run("a", "z" * 254)
    assert read("read_csv", tmp_path) == [{"n": 1, "k": "a"}]


def write_texts(runner, service, folder, texts, **options):
    sink = service.transform("write_csv", path=folder / "part", **options)
    runner.run(lambda p: support.typed_rows(p, {"t": str}, [(text,) for text in texts]) | sink)
    return sorted(row["t"] for row in read("read_csv", folder, schema="t STRING"))


@pytest.mark.parametrize(
    "formula", ["=1+1", " =A1", '=HYPERLINK("x")', "@SUM(A1)", "-2+3+cmd|' /C calc'!A0"]
)
def test_a_formula_is_written_only_when_asked(runner, service, tmp_path, formula):
    with pytest.raises(
        RuntimeError, match=r"column 't': a spreadsheet would run .*`allow_formulas`"
    ):
        write_texts(runner, service, tmp_path, [formula])
    assert names_in(tmp_path) == []
    assert write_texts(runner, service, tmp_path, [formula], allow_formulas=True) == [formula]


def test_text_that_only_begins_with_a_sign_is_no_formula(runner, service, tmp_path):
    texts = ["-", "=", "-5", "+49 (30) 1234", "@ann hi!", "- milk (2 l)", "=)", "=== a ===", "=> b"]
    assert write_texts(runner, service, tmp_path, texts) == sorted(texts)
