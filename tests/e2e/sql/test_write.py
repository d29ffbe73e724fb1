"""write_sql, checked through each database's own client."""

import datetime
import decimal
import json
import typing

import pytest

import support
from e2e.sql.helpers import new_name, preview, write

SCHEMA = (
    "k BIGINT NOT NULL, b BOOLEAN, t TINYINT, f FLOAT, x DOUBLE, d DECIMAL(38,10), s STRING, "
    "raw BYTES, day DATE, moment TIMESTAMP"
)
WIDE = "-" + "9" * 28 + ".0000000001"
CSV = (
    "k,b,t,f,x,d,s,raw,day,moment\n"
    f'{-(2**63)},true,-128,0.5,0.30000000000000004,{WIDE},"it\'s ""é""\\",AP8=,'
    "1000-01-01,2031-03-09 02:30:00.000001\n"
    '1,,,,,,"",,,\n'
)
FIRST = [-(2**63), True, -128, "0.5", "0.30000000000000004", WIDE, 'it\'s "é"\\', "AP8="]
FIRST += ["1000-01-01", "2031-03-09 02:30:00.000001"]


def test_create_keeps_every_value(runner, service, database, tmp_path):
    (tmp_path / "in.csv").write_text(CSV)
    table = new_name()
    outcome = runner.run(
        lambda p: (
            p
            | "read_csv" >> service.transform("read_csv", path=tmp_path / "in.csv", schema=SCHEMA)
            | "write_sql"
            >> service.transform("write_sql", url=database.url, table=table, mode="create", key="k")
        )
    )
    assert outcome.rows == [(table, 2)]
    assert outcome.counter("rows_written") == 2
    assert sorted(preview(database, table=table)) == [FIRST, [1, *[None] * 5, "", *[None] * 3]]
    [(amount, text, raw)] = database.execute(f"SELECT d, s, raw FROM {table} WHERE k < 0")
    assert (decimal.Decimal(amount), text, raw) == (decimal.Decimal(WIDE), FIRST[6], b"\0\xff")


def test_postgres_gets_arrays_and_json(runner, service, postgres):
    table = new_name()
    row = (['a"\\', None, "NULL"], [b"\0"], {"k": [1]}, [datetime.date(2031, 2, 3)])
    types = {
        "texts": list[typing.Optional[str]],
        "raws": list[bytes],
        "nested": dict[str, list[int]],
        "days": list[datetime.date],
    }
    runner.run(
        lambda p: (
            support.typed_rows(p, types, [row])
            | "write_sql"
            >> service.transform("write_sql", url=postgres.url, table=table, mode="create")
        )
    )
    assert postgres.execute(f"SELECT * FROM {table}") == [row]
    assert json.loads(preview(postgres, table=table)[0][2]) == row[2]


def test_create_makes_an_empty_table_and_spares_a_full_one(runner, service, database):
    table = new_name()
    assert write(runner, service, database, [], table=table, mode="create").rows == [(table, 0)]
    write(runner, service, database, [(1, "a")], table=table, mode="create")
    with pytest.raises(Exception, match="already holds rows"):
        write(runner, service, database, [(2, "b")], table=table, mode="create")
    assert database.execute(f"SELECT * FROM {table}") == [(1, "a")]


def test_append_matches_columns_by_name_from_several_workers(runner, service, database):
    table = database.table("other INT DEFAULT 7, V TEXT, K INT", [(0, "old", -1)])
    rows = [(k, f"'); -- {k}") for k in range(500)]
    outcome = write(
        runner, service, database, rows, {"direct_num_workers": 3}, table=table, batch_size=64
    )
    assert outcome.rows == [(table, 500)]
    found = database.execute(f"SELECT k, v FROM {table} WHERE other = 7")
    support.assert_same_rows(found, rows)


def test_a_field_is_not_written_to_a_column_that_is_only_like_its_own(runner, service, database):
    table = database.table("k INT, _v TEXT, v TEXT")
    write(runner, service, database, [(1, "a")], table=table)
    assert database.execute(f"SELECT k, _v, v FROM {table}") == [(1, None, "a")]
    table = database.table("k INT, v_ TEXT, v__ TEXT")
    with pytest.raises(Exception, match="unclear whether 'v_' is 'v'"):
        write(runner, service, database, [(1, "a")], table=table)


@pytest.mark.parametrize(
    ("columns", "row", "options", "message"),
    [
        ("k INT, v TEXT", (1, "a"), {"mode": "upsert", "key": "k"}, "(?i)unique"),
        ("k INT UNIQUE, v TEXT", (None, "a"), {"mode": "upsert", "key": "k"}, "key 'k' is null"),
        ("k INT, v TEXT", (1, "a"), {"mode": "upsert"}, "needs the option 'key'"),
        ("k INT", (1, "a"), {}, "no column for field 'v'"),
    ],
)
def test_mistakes_write_nothing(runner, service, database, columns, row, options, message):
    table = database.table(columns)
    with pytest.raises(Exception, match=message):
        write(runner, service, database, [row], table=table, **options)
    assert database.execute(f"SELECT count(*) FROM {table}") == [(0,)]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("postgres", "a\0b", "NUL character"), ("mariadb", "too long", "too long for column")],
)
def test_text_is_never_cut_short(runner, service, request, name, value, message):
    database = request.getfixturevalue(name)
    with pytest.raises(Exception, match=message):
        write(runner, service, database, [(1, value)], table=database.table("k INT, v VARCHAR(3)"))


def test_keys_that_differ_in_case_or_spaces_stay_apart(runner, service, database):
    table, rows = new_name(), [(1, "a"), (2, "A"), (3, "a ")]
    write(runner, service, database, [], table=table, mode="create", key="v")
    write(runner, service, database, rows, table=table, mode="upsert", key="v")
    assert database.execute(f"SELECT * FROM {table} ORDER BY k") == rows


def test_an_index_on_a_prefix_is_no_key_to_upsert_on(runner, service, mariadb):
    table = mariadb.table("k INT, v TEXT, UNIQUE (v(1))")
    with pytest.raises(Exception, match="no unique constraint on the whole columns"):
        write(runner, service, mariadb, [(1, "ab"), (2, "ac")], table=table, mode="upsert", key="v")


def test_a_decimal_with_no_precision_is_not_rounded(runner, service, mariadb):
    sink = service.transform("write_sql", url=mariadb.url, table=new_name(), mode="create")
    rows = [(decimal.Decimal("1e-31"),)]
    with pytest.raises(Exception, match=r"field 'd': .* would be rounded"):
        runner.run(lambda p: support.typed_rows(p, {"d": decimal.Decimal}, rows) | sink)


def test_one_job_reads_a_database_and_writes_it_twice(runner, service, database):
    rows = [(k, [None, "", "x"][k % 3]) for k in range(3000)]
    source = database.table("k INT PRIMARY KEY, v TEXT", rows)
    upserted, appended = (database.table("k INT PRIMARY KEY, v TEXT") for _ in range(2))

    def build(p):
        def step(name, table, **options):
            return table >> service.transform(name, url=database.url, table=table, **options)

        found = p | step("read_sql", source, num_partitions=2)
        found | step("write_sql", upserted, mode="upsert", key="k", batch_size=100)
        found | step("write_sql", appended, batch_size=100)

    runner.run(build, direct_num_workers=2)
    for table in (upserted, appended):
        assert database.execute(f"SELECT * FROM {table} ORDER BY k") == rows


@pytest.mark.portable
def test_a_partitioned_copy(runner, service, postgres):
    rows = [(k, str(k)) for k in range(1000)]
    source, copy = postgres.table("k INT PRIMARY KEY, v TEXT", rows), new_name()
    outcome = runner.run(
        lambda p: (
            p
            | "read_sql"
            >> service.transform("read_sql", url=postgres.url, table=source, num_partitions=5)
            | "write_sql"
            >> service.transform("write_sql", url=postgres.url, table=copy, mode="create", key="k")
        )
    )
    assert outcome.rows == [(copy, 1000)]
    assert postgres.execute(f"SELECT * FROM {copy} ORDER BY k") == rows
