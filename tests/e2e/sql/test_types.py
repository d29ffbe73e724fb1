"""Values that the databases' own SQL wrote arrive exactly."""

import dataclasses

import pytest

from e2e.sql.helpers import preview, refusal

UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
LONG = "é" * 5000

POSTGRES = [
    ("true", True),
    ("(-32768)::int2", -32768),
    ("(-2)::int4", -2),
    ("0.1::float4", "0.1"),
    ("'-inf'::float8", "-inf"),
    ("18446744073709551615::numeric(20,0)", 18446744073709551615),
    ("NULL::numeric(20,0)", None),
    (f"(-{'9' * 20}.{'9' * 18})::numeric(38,18)", f"-{'9' * 20}.{'9' * 18}"),
    ("0.000010::numeric", "0.000010"),
    ("1e37::numeric", 10**37),
    ("1234567890.5::numeric(65,30)", "1234567890.5" + "0" * 27),
    ("0.5::numeric(65,40)", "0.5" + "0" * 37),
    ("0::numeric(5,2)", "0.00"),
    ("'1969-12-31'::date", "1969-12-31"),
    ("'2031-03-09 02:30'::timestamp", "2031-03-09 02:30:00"),
    ("'2031-03-09 02:30:00.000001+05:30'::timestamptz", "2031-03-08 21:00:00.000001"),
    ("'23:59:59.5'::time", "23:59:59.5"),
    ("'01:02:03+04'::timetz", "01:02:03+04"),
    (f"'{UUID}'::uuid", UUID),
    ("""'{"a":[1]}'::jsonb""", '{"a": [1]}'),
    ("""'{"a":[1]}'::json""", '{"a":[1]}'),
    ("'\\x00ff'::bytea", "AP8="),
    (f"'{LONG}'::text", LONG),
    ("'a'::char(3)", "a  "),
    ("ARRAY[1, NULL]", [1, None]),
    ("'{}'::text[]", []),
    (f"ARRAY['{UUID}'::uuid]", [UUID]),
    ("ARRAY[1.5]::numeric(4,2)[]", ["1.50"]),
    ("'24:00:00'::time", "24:00:00"),
    ("'1 mon -2 days 0.000001 s'::interval", "1 mon -2 days +00:00:00.000001"),
    ("ARRAY['1 day'::interval]", ["1 day"]),
    ("1234.5::money", "1234.50"),
    ("4294967295::oid", 4294967295),
    ("'192.0.2.1'::inet", "192.0.2.1"),
    ("'192.0.2.1/24'::inet", "192.0.2.1/24"),
    ("'192.0.2.0/24'::cidr", "192.0.2.0/24"),
    ("point(0.1::float8 + 0.2, 2)", "(0.30000000000000004,2)"),
    ("daterange('2031-01-01', '2031-02-01')", "[2031-01-01,2031-02-01)"),
    ("B'101'", "101"),
    ("'<a/>'::xml", "<a/>"),
    ("'1 2'::int2vector", "1 2"),
    ("""'r'::"char\"""", "r"),
]

MYSQL = [
    ("BOOLEAN", "1", True),
    ("BIT(1)", "1", True),
    ("TINYINT UNSIGNED", "255", 255),
    ("SMALLINT UNSIGNED", "65535", 65535),
    ("INT UNSIGNED", "4294967295", 4294967295),
    ("BIGINT UNSIGNED", "18446744073709551615", 18446744073709551615),
    ("DECIMAL(20,0)", "NULL", None),
    ("DECIMAL(38,18)", f"-{'9' * 20}.{'9' * 18}", f"-{'9' * 20}.{'9' * 18}"),
    ("DECIMAL(65,30)", "1234567890.5", "1234567890.5" + "0" * 27),
    ("FLOAT", "16777215", "16777215.0"),
    ("DOUBLE", "0.30000000000000004e0", "0.30000000000000004"),
    ("YEAR", "2031", 2031),
    ("DATETIME(6)", "'2031-03-09 02:30:00.000001'", "2031-03-09 02:30:00.000001"),
    # The server's zone is five hours behind.
    ("TIMESTAMP NULL", "'2031-01-01 00:00:00'", "2031-01-01 05:00:00"),
    ("TIME", "'-100:00:01'", "-100:00:01"),
    ("TIME(6)", "'838:59:58.000001'", "838:59:58.000001"),
    ("TIME(3)", "'-00:00:00.5'", "-00:00:00.500"),
    ("GEOMETRY", "POINT(1, 2)", "POINT(1 2)"),
    ("GEOMETRY", "NULL", None),
    ("ENUM('z', 'a')", "'a'", "a"),
    ("VARBINARY(4)", "x'00ff'", "AP8="),
    ("TEXT CHARACTER SET latin1", f"'{LONG}'", LONG),
]

MARIADB = [
    *MYSQL,
    ("UUID", f"'{UUID}'", UUID),
    ("INET6", "'::1'", "::1"),
    ("JSON", """'{"a":[1]}'""", '{"a":[1]}'),
]
MYSQL.append(("JSON", """'{"a":[1]}'""", '{"a": [1]}'))

SQLITE = [
    ("INTEGER", "-9223372036854775808", -(2**63)),
    ("REAL", "0.1 + 0.2", "0.30000000000000004"),
    ("BOOLEAN", "0", False),
    ("DECIMAL(9,2)", "1.5", "1.50"),
    ("DECIMAL(9,2)", "0.1 + 0.2", "0.30"),
    ("DECIMAL(18,2)", "12345678901234.56", "12345678901234.56"),
    ("NUMERIC", "0.1234567890123456", "0.1234567890123456"),
    ("DATETIME", "'2031-03-09T02:30:00'", "2031-03-09 02:30:00"),
    ("VARCHAR(9)", "'007'", "007"),
    ("BLOB", "x''", ""),
    ("", "7", 7),
    ("TIME", "'23:59:59.123456789'", "23:59:59.123456789"),
    ("INTERVAL", "'1 day'", "1 day"),
    ("POINT", "'(1,2)'", "(1,2)"),
]


def test_postgres(postgres):
    selected = ", ".join(f"{sql} AS c{i}" for i, (sql, _) in enumerate(POSTGRES))
    assert preview(postgres, query=f"SELECT {selected}") == [[value for _, value in POSTGRES]]


def test_postgres_enums_and_domains(postgres):
    postgres.execute("CREATE TYPE mood AS ENUM ('z', 'b', 'a'); CREATE DOMAIN age AS int")
    table = postgres.table("m mood, n age", [("a", 1), ("b", 2), ("z", 3)])
    rows = preview(postgres, table=table, partition_column="m", num_partitions=3)
    assert sorted(rows) == [["a", 1], ["b", 2], ["z", 3]]


@pytest.mark.parametrize(
    ("name", "cases"), [("mariadb", MARIADB), ("mysql", MYSQL), ("sqlite", SQLITE)]
)
def test_declared_columns(request, name, cases):
    database = request.getfixturevalue(name)
    table = database.table(", ".join(f"c{i} {case[0]}" for i, case in enumerate(cases)))
    database.execute(f"INSERT INTO {table} VALUES ({', '.join(case[1] for case in cases)})")
    assert preview(database, table=table) == [[case[2] for case in cases]]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("'NaN'::numeric", "column 'v' (numeric) holds 'NaN or infinity'"),
        ("1e38::numeric", "over 38 digits"),
        ("'infinity'::timestamp", "holds 'infinity'"),
        ("ARRAY[[1], [2]]", "several dimensions"),
    ],
)
def test_what_cannot_be_held_is_refused_by_column(postgres, value, message):
    assert message in refusal(postgres.url, query=f"SELECT {value} AS v")


def test_postgres_types_of_extensions_and_users(postgres):
    postgres.execute(
        "CREATE EXTENSION hstore; CREATE TYPE pair AS (n int, s text); "
        "CREATE DOMAIN price AS numeric(6,2); CREATE DOMAIN prices AS price[]"
    )
    query = (
        "SELECT 'a=>1'::hstore AS h, (1, 'x y')::pair AS p, (NULL, NULL)::pair AS blank, "
        "NULL::pair AS absent, ARRAY[(1, 'x')::pair] AS pairs, ARRAY[1.5]::price[] AS listed, "
        "'{2}'::prices AS nested"
    )
    assert preview(postgres, query=query) == [
        ['"a"=>"1"', '(1,"x y")', "(,)", None, ["(1,x)"], ["1.50"], ["2.00"]]
    ]


def test_a_duration_reads_the_same_whatever_the_servers_style(postgres):
    styled = dataclasses.replace(postgres, url=f"{postgres.url}?options=-cIntervalStyle%3Diso_8601")
    assert preview(styled, query="SELECT interval '1 day 1.5 s' AS d") == [["1 day 00:00:01.5"]]


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [("postgres", "numeric", "NaN"), ("mariadb", "DATE", "0000-00-00"), ("sqlite", "INT", "abc")],
)
def test_a_column_that_is_not_asked_for_is_never_refused(request, name, column, value):
    database = request.getfixturevalue(name)
    table = database.table(f"k INT, v {column}", [(1, value)])
    assert "column 'v'" in refusal(database.url, table=table)
    assert preview(database, table=table, columns="k") == [[1]]


@pytest.mark.parametrize(
    ("name", "column", "value"),
    [
        ("sqlite", "INTEGER", "abc"),
        ("sqlite", "DECIMAL(4,1)", "1.25"),
        ("sqlite", "DATETIME", "2031-01-01 00:00:00.123456789"),
        ("mariadb", "DATE", "0000-00-00"),
        ("mariadb", "TINYINT(1)", "5"),
    ],
)
def test_a_value_outside_its_declared_type_is_an_error(request, name, column, value):
    database = request.getfixturevalue(name)
    message = refusal(database.url, table=database.table(f"v {column}", [(value,)]))
    assert "column 'v'" in message
    assert f"holds '{value}'" in message


@pytest.mark.parametrize("column", ["DATERANGE", "INT4RANGE", "INTEGER[]"])
def test_an_sqlite_type_that_only_contains_a_known_name_is_text(sqlite, column):
    assert preview(sqlite, table=sqlite.table(f"v {column}", [("[1,2]",)])) == [["[1,2]"]]


def test_an_sqlite_column_of_mixed_values_is_not_rounded(sqlite):
    assert preview(sqlite, table=sqlite.table("v", [("a",), (0.1 + 0.2,)])) == [
        ["a"],
        ["0.30000000000000004"],
    ]
    message = refusal(sqlite.url, table=sqlite.table("v", [(0.5,), (2**53 + 1,)]))
    assert f"holds '{2**53 + 1}'" in message
