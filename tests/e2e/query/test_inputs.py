"""PCollections as tables, and the names and types of the output."""

from decimal import Decimal
from typing import Optional

import apache_beam as beam
import pytest
from apache_beam.transforms import window

import support
import tiebeam
from e2e.conformance import test_types as every
from e2e.query import engines

FIELDS = {"k": Optional[int], "v": str}
ROWS = [(1, "a"), (1, "b"), (2, "c"), (None, "d")]


def test_inputs_are_named_by_their_tags_and_a_single_one_is_also_input(runner):
    def build(pipeline):
        rows = support.typed_rows(pipeline, FIELDS, ROWS)
        names = support.typed_rows(
            pipeline, {"k": Optional[int], "name": str}, [(1, "one"), (None, "?")]
        )
        vacant = support.typed_rows(pipeline, FIELDS, [])
        several = {"rows": rows, "My Names": names, "vacant": vacant, "unread": rows}
        return {
            "bare": rows | "Bare" >> tiebeam.Query("SELECT count(k) FROM input"),
            "single": {"t": rows}
            | "Single" >> tiebeam.Query("SELECT count(*) FROM t JOIN input USING (k)"),
            "several": several
            | "Several"
            >> tiebeam.Query(
                'SELECT v, name FROM rows JOIN "My Names" USING (k) ANTI JOIN vacant USING (k)'
            ),
            "vacant": vacant | "Vacant" >> tiebeam.Query("SELECT count(*), max(v) FROM input"),
        }

    found = {tag: sorted(rows) for tag, rows in runner.run(build).rows.items()}
    assert found == {
        "bare": [(3,)],
        "single": [(5,)],
        "several": [("a", "one"), ("b", "one")],
        "vacant": [(0, None)],
    }


def test_a_query_sits_among_other_transforms(runner, numbers):
    def build(pipeline):
        wanted = pipeline | tiebeam.GenerateSequence(end=3) | tiebeam.Filter("value > 0")
        sql = f"SELECT k, n, word FROM input JOIN {numbers} ON k = value"
        return (
            wanted
            | tiebeam.Query(sql)
            | "Again" >> tiebeam.Query("FROM input WHERE n < 30")
            | tiebeam.Aggregate(group_by="k", fields="sum(n) AS total")
        )

    assert sorted(runner.run(build).rows) == [(1, 33), (2, 36)]


def test_every_type_comes_back_as_it_went_in(runner):
    """But for the decimal, which from Python has no precision."""
    hints = {c: Optional[every.SCALARS[sql][0]] for c, sql in every.COLUMNS.items()}
    place = 1 + list(every.SCALARS).index("DECIMAL(38,2)")
    decimals = [Decimal("9" * 29 + ".000000001"), Decimal("-1.28"), Decimal(0), None, None]
    scalars = [
        (*r[:place], d, *r[place + 1 :]) for r, d in zip(every.table(1), decimals, strict=True)
    ]

    def build(pipeline):
        tables = {
            "scalars": support.typed_rows(pipeline, {"id": int} | hints, scalars),
            "nested": support.typed_rows(pipeline, every.NESTED_FIELDS, every.NESTED_ROWS),
        }
        queries = {
            "scalars": "SELECT DISTINCT * FROM scalars",
            "nested": "SELECT nested.* FROM scalars JOIN nested USING (id)",
            "types": "SELECT typeof(COLUMNS(* EXCLUDE (id))) FROM scalars WHERE id = 0",
        }
        return {
            tag: tables | tag >> tiebeam.Query(sql, **engines.SHUFFLED)
            for tag, sql in queries.items()
        }

    found = runner.run(build).rows
    support.assert_same_rows(found["scalars"], scalars)
    support.assert_same_rows(
        found["nested"], [tuple(map(every.plain, r)) for r in every.NESTED_ROWS]
    )
    assert ", ".join(*found["types"]) == (
        "BOOLEAN, TINYINT, SMALLINT, INTEGER, BIGINT, FLOAT, DOUBLE, DECIMAL(38,9), VARCHAR, BLOB, "
        "DATE, TIMESTAMP WITH TIME ZONE"
    )


@pytest.mark.parametrize("text", ["0.0000000001", "1" + "0" * 29])
def test_a_decimal_with_no_precision_is_never_rounded(runner, text):
    def build(pipeline):
        rows = support.typed_rows(pipeline, {"amount": Decimal}, [(Decimal(text),)])
        return rows | tiebeam.Query("SELECT amount + 1 FROM input")

    with pytest.raises(RuntimeError, match=r"(?s)amount.*DECIMAL\(38, ?9\)"):
        runner.run(build)


def test_a_windowed_input_is_refused(runner):
    rows = support.typed_rows(runner.pipeline(), FIELDS, ROWS)
    with pytest.raises(tiebeam.TiebeamError, match="global window"):
        rows | beam.WindowInto(window.FixedWindows(60)) | tiebeam.Query("FROM input")


def test_a_stream_is_refused():
    words = ["query", "sql=FROM clicks", "--input", "clicks=n INT", "--unbounded", "clicks"]
    assert "bounded" in support.cli("expand", *words, status=1).stderr


def output_of(sql):
    (line,) = [
        x
        for x in support.cli("expand", "query", f"sql={sql}").stdout.splitlines()
        if "output =" in x
    ]
    return line.split(": ", 1)[1].removesuffix("; global").replace(" NOT NULL", "")


def test_types_that_beam_lacks_are_widened_or_become_text():
    mapped = {
        "1::UTINYINT": "SMALLINT",
        "1::USMALLINT": "INT",
        "1::UINTEGER": "BIGINT",
        "1::UBIGINT": "DECIMAL(20,0)",
        "1::HUGEINT": "DECIMAL(38,0)",
        "TIMESTAMP '2031-01-01'": "TIMESTAMP",
        "[1, 2]::INT[2]": "ARRAY<INT>",
    }
    texts = ["uuid()", "'a'::ENUM('a')", "'1'::JSON", "TIME '10:00:00'", "INTERVAL 1 DAY"]
    mapped |= dict.fromkeys(texts, "STRING")
    sql = "SELECT " + ", ".join(f"{value} AS c{n}" for n, value in enumerate(mapped))
    assert output_of(sql) == ", ".join(f"c{n} {kind}" for n, kind in enumerate(mapped.values()))


def test_unnamed_and_repeated_columns_get_usable_names(runner):
    sql = "SELECT count(*), sum(x), x, x, x AS x_2, 1 + 1, x AS class FROM range(1) t(x) GROUP BY x"

    def build(pipeline):
        return pipeline | tiebeam.Query(sql) | beam.Map(lambda row: list(row._fields))

    (names,) = runner.run(build).rows
    assert names[:3] == ["count_star", "sum_x", "x"]
    assert len(set(names)) == 7
    assert all(name.isidentifier() and not name.startswith("_") for name in names)
    assert engines.ask_tiebeam("SELECT 1 AS a, 2 AS a, 3 AS a").names == ["a", "a_2", "a_3"]
