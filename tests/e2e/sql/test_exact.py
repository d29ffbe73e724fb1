"""A value is written as it is, or refused: never rounded or cut to suit its column."""

import pytest

from e2e.sql.helpers import preview

EVERY = ("postgres", "mariadb", "mysql", "sqlite")
SERVERS = EVERY[:3]
MYSQL = ("mariadb", "mysql")
LONG = "CAST('1234567890123456789.0123' AS DECIMAL(23,4))"
MOMENT = "CAST('2031-02-03 04:05:06.5' AS TIMESTAMP)"

# The databases, the column's type, an expression, and what would become of its value.
REFUSED = [
    (EVERY, "INT", "CAST(2.75 AS DOUBLE)", "be rounded"),
    (("mariadb", "sqlite"), "INT", "'2.75'", "be rounded"),
    (EVERY, "DECIMAL(9,2)", "CAST(1.005 AS DECIMAL(4,3))", "be rounded"),
    (EVERY, "DOUBLE PRECISION", "9007199254740993", "be rounded"),
    (SERVERS, "FLOAT4", "CAST(0.123456789 AS DOUBLE)", "be rounded"),
    (EVERY, "DATE", MOMENT, "lose its time of day"),
    (SERVERS[:2], "DATE", "'2031/2/3 4:05'", "lose its time of day"),
    (SERVERS, "TIMESTAMP(0)", MOMENT, "be rounded"),
    (SERVERS[:2], "TIMESTAMP(6)", "'2031-02-03 04:05:06.1234567'", "be rounded"),
    (SERVERS[:2], "TIME(0)", "'04:05:06.5'", "be rounded"),
    (SERVERS[:2], "TIME(6)", MOMENT, "lose its date"),
    (SERVERS, "VARCHAR(2)", "'éa '", "be cut short"),
    (["postgres"], "numeric(4,-2)", "150", "be rounded"),
    (["postgres"], "numeric(4,1)[]", "[CAST(1.25 AS DOUBLE)]", "be rounded"),
    (["postgres"], "money", "'$1.005'", "be rounded"),
    (["postgres"], "time", "'04:05:06+02'", "lose its time zone"),
    (["postgres"], "time", "'04:05:06 PST'", "lose its time zone"),
    (["postgres"], "timestamp", "'2031-02-03 04:05:06 Asia/Tokyo'", "lose its time zone"),
    (["postgres"], "timestamp", "'Feb 3 2031 4:05 -8'", "lose its time zone"),
    (["postgres"], "timestamp[]", "['2031-02-03 04:05:06+02']", "lose its time zone"),
    (["postgres"], "interval(0)", "'1.5 seconds'", "be rounded"),
    (["postgres"], "name", f"'{'n' * 64}'", "be cut short"),
    (MYSQL, "DOUBLE(9,2)", "CAST(1.005 AS DOUBLE)", "be rounded"),
    (["mariadb"], "YEAR", "31", "become another year"),
    (["mariadb"], "ENUM('2', '1')", "1", "be taken for a position"),
    (MYSQL, "ENUM('a', '12')", "'1'", "be taken for a position"),
    (["mariadb"], "SET('a', 'b')", "'3'", "be taken for a position"),
    (["mariadb"], "BINARY(4)", "'ab'", "be padded"),
    (["mysql"], "JSON", f"[{LONG}]", "be rounded"),
    (["sqlite"], "DECIMAL(38,10)", LONG, "be rounded"),
    (["sqlite"], "NUMERIC", LONG, "be rounded"),
    (["sqlite"], "STRING", "'007'", "become a number"),
]

# The same, with the value that is read back.
KEPT = [
    (EVERY, "INT", "CAST(3 AS DOUBLE)", 3),
    (EVERY, "DECIMAL(9,2)", "CAST(1.5 AS DECIMAL(9,4))", "1.50"),
    (EVERY, "DECIMAL(9,2)", "CAST(0.1 AS FLOAT)", "0.10"),
    (EVERY, "DECIMAL(20,2)", "CAST('12345678901234567' AS DECIMAL(20,2))", "12345678901234567.00"),
    (EVERY, "DOUBLE PRECISION", "CAST(0.1 AS DECIMAL(2,1))", "0.1"),
    (EVERY, "DATE", "CAST('2031-02-03 00:00:00' AS TIMESTAMP)", "2031-02-03"),
    (EVERY, "TEXT", "CAST('0.30000000000000004' AS DOUBLE)", "0.30000000000000004"),
    (EVERY, "TEXT", "'\\N\t\\.\r\n'", "\\N\t\\.\r\n"),
    (SERVERS, "FLOAT4", "CAST(0.1 AS DOUBLE)", "0.1"),
    (SERVERS, "TIMESTAMP(1)", MOMENT, "2031-02-03 04:05:06.5"),
    (SERVERS, "TIMESTAMP(0)", "'2031-02-03T04:05:06+02:00'", "2031-02-03 02:05:06"),
    (SERVERS, "VARCHAR(2)", "'é '", "é "),
    (["postgres"], "bytea", "'\\x41'", "XHg0MQ=="),
    (["postgres"], "numeric(4,1)[]", "[CAST(1.5 AS DOUBLE)]", ["1.5"]),
    (["postgres"], "interval", "'1 day 00:00:00.000001'", "1 day 00:00:00.000001"),
    (MYSQL, "TIME(6)", "'-100:00:00.000001'", "-100:00:00.000001"),
    (SERVERS[:2], "DATE", "'2031/2/3 0:00'", "2031-02-03"),
    (["postgres"], "timestamp", "'Mon Feb 3 2031 4:05 PM +00'", "2031-02-03 16:05:00"),
    (["postgres"], "timestamptz", "'2031-02-03 09:05:06 Asia/Tokyo'", "2031-02-03 00:05:06"),
    (["postgres"], "timestamp[]", f"[{MOMENT}]", ["2031-02-03 04:05:06.5"]),
    (MYSQL, "ENUM('2', '1')", "'1'", "1"),
    (MYSQL, "SET('4', '1')", "'4'", "4"),
    (MYSQL, "BIT(8)", "CAST(3 AS DOUBLE)", "Aw=="),
    (["sqlite"], "STRING", "'seven'", "seven"),
]


def write_row(runner, service, database, fields, **options):
    runner.run(
        lambda p: (
            p
            | "one" >> service.transform("generate_sequence", start=0, end=1)
            | "select" >> service.transform("select", fields=fields)
            | "write_sql" >> service.transform("write_sql", url=database.url, **options)
        )
    )


@pytest.mark.parametrize(
    ("name", "column", "value", "fate"),
    [(name, *case) for names, *case in REFUSED for name in names],
)
def test_a_value_that_would_change_is_refused(runner, service, request, name, column, value, fate):
    database = request.getfixturevalue(name)
    table = database.table(f"v {column}")
    with pytest.raises(Exception, match=f"column 'v' .* field 'v': '.*' would {fate}"):
        write_row(runner, service, database, [f"{value} AS v"], table=table)
    assert database.count(table) == 0


@pytest.mark.parametrize("options", [{}, {"mode": "upsert", "key": "k"}], ids=["append", "upsert"])
def test_a_value_that_fits_is_kept(runner, service, database, options):
    cases = list(enumerate(case for names, *case in KEPT if database.kind in names))
    table = database.table(", ".join(["k INT UNIQUE", *(f"c{i} {case[0]}" for i, case in cases)]))
    fields = ["1 AS k", *(f"{case[1]} AS c{i}" for i, case in cases)]
    write_row(runner, service, database, fields, table=table, **options)
    assert preview(database, table=table) == [[1, *(case[2] for _, case in cases)]]
