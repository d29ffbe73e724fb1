"""CSV files as people have them."""

import gzip
import zlib

import pytest

from e2e.files.helpers import assert_mentions, read, refusal, write

CLEAN = (
    "id,name,zip,price,active,born\n"
    "1,Zoë,01234,1234.5,true,2031-01-31\n"
    "2,Bo,98765,-0.25,false,\n"
    "3,Al,00501,,true,1999-02-03\n"
)
ROWS = [
    {"id": 1, "name": "Zoë", "zip": "01234", "price": 1234.5, "active": True, "born": "2031-01-31"},
    {"id": 2, "name": "Bo", "zip": "98765", "price": -0.25, "active": False, "born": None},
    {"id": 3, "name": "Al", "zip": "00501", "price": None, "active": True, "born": "1999-02-03"},
]
SEMICOLONS = CLEAN.replace(",", ";")


def dated(first, second):
    return CLEAN.replace("2031-01-31", first).replace("1999-02-03", second)


def each_line(change):
    return "".join(change(line) + "\n" for line in CLEAN.splitlines())


SPELLINGS = {
    "bom": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-32": CLEAN.encode("utf-32"),
    "utf-16 in gzip": gzip.compress(CLEAN.encode("utf-16"), mtime=0),
    "zlib": zlib.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line ending": CLEAN.rstrip(),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "sep line": "sep=:\n" + CLEAN.replace(",", ":"),
    "decimal commas": SEMICOLONS.replace("1234.5", "1.234,5").replace("0.25", "0,25"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("-0.25", "(0.25)"),
    "blank rows": "\n" + CLEAN.replace("\n2", "\n\n,,,,,\n  \n2") + "\n\n",
    "title": "Sales report\n" + CLEAN,
    "padded title": "Sales, 2031;;;;;\nExported:;2031-02-03;;;;\n;;;;;\n" + SEMICOLONS,
    "spaces in the header": CLEAN.replace("id,name,zip", " id ,name , zip"),
    "spaces after commas": CLEAN.replace(",", ", ").replace("Bo", '"Bo"'),
    "all quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "trailing delimiter": each_line(lambda line: line + ","),
    "yes and no": CLEAN.replace("true", "Yes").replace("false", "NO"),
    "null words": CLEAN.replace(",,", ",NA,").replace(",\n", ",NULL\n"),
    "day first": dated("31/01/2031", "03/02/1999"),
    "month first": dated("1/31/2031", "2/3/1999"),
    "dotted dates": dated("31.01.2031", "3.2.1999"),
    "month names": dated("31-Jan-2031", '"February 3, 1999"'),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_ordinary_file_gives_the_rows_of_a_clean_one(tmp_path, spelling):
    path = write(tmp_path / "a.csv", SPELLINGS[spelling])
    assert read("read_csv", path, bundle_size_bytes=20) == ROWS
    schema = "id INT, name STRING, zip STRING, price DOUBLE, active BOOLEAN, born DATE"
    assert read("read_csv", path, schema=schema) == ROWS


def test_each_file_has_its_own_order_case_and_dialect(tmp_path):
    write(tmp_path / "1.csv", "id,unit price\n1,0.5\n")
    write(tmp_path / "2.csv", "Prices\n\nUnit Price;ID\n1,5;2\n")
    assert read("read_csv", tmp_path) == [
        {"id": 1, "unit_price": 0.5},
        {"id": 2, "unit_price": 1.5},
    ]
    assert read("read_csv", tmp_path, columns=["Unit Price"])[1] == {"Unit_Price": 1.5}


AMBIGUOUS = {
    "date_order": ("d\n01/02/2031\n", "day_first", [{"d": "2031-02-01"}]),
    "decimal_separator": ("n;m\n1,234;2\n", "comma", [{"n": 1.234, "m": 2}]),
    "delimiter": ("a,b;c\nd,e;f\n", ";", [{"a_b": "d,e", "c": "f"}]),
    "header": ("1,x\n", False, [{"column_1": 1, "column_2": "x"}]),
    "skip_rows": ("note\na;b\nc;d\n", 1, [{"a": "c", "b": "d"}]),
    "unnamed_column": ('"x"\t"y"\n"r"\t1\t2\n', "first", [{"column_1": "r", "x": 1, "y": 2}]),
    "encoding": ("t\nЖизнь\n".encode("cp1251"), "cp1251", [{"t": "Жизнь"}]),
    "escape": ('t,n\n"a\\"b",1\n', "\\", [{"t": 'a"b', "n": 1}]),
    "quote": ('t,n\n"a,1\n', "", [{"t": '"a', "n": 1}]),
    "allow_missing_columns": ("a,b\n1,2\n3\n", True, [{"a": 1, "b": 2}, {"a": 3, "b": None}]),
    "ignore_extra_columns": (
        "a,b\n1,2\n3,4,5\n6,7\n",
        True,
        [{"a": a, "b": a + 1} for a in (1, 3, 6)],
    ),
}


@pytest.mark.parametrize("option", AMBIGUOUS)
def test_an_ambiguous_file_names_the_option_that_settles_it(tmp_path, option):
    content, value, rows = AMBIGUOUS[option]
    path = write(tmp_path / "a.csv", content)
    assert_mentions(refusal("read_csv", path), "a.csv", f"`{option}`")
    assert read("read_csv", path, **{option: value}) == rows


def test_nan_is_null_where_it_cannot_be_a_number(tmp_path):
    path = write(tmp_path / "a.csv", "n,d,x,t\nNaN,nan,NaN,NaN\n")
    rows = read("read_csv", path, schema="n INT, d DATE, x DOUBLE, t STRING")
    assert rows == [{"n": None, "d": None, "x": "nan", "t": "NaN"}]


def test_every_character_maps_to_a_name_that_python_takes(tmp_path):
    characters = [chr(code) for code in range(0x80, 0x10000) if not 0xD800 <= code < 0xE000]
    names = [f"{character}x{character}{ord(character)}" for character in characters]
    for start in range(0, len(names), 16_000):
        part = names[start : start + 16_000]
        path = write(tmp_path / "a.csv", ",".join(part) + "\n" + ",".join("1" * len(part)))
        assert [name for name in read("read_csv", path)[0] if not name.isidentifier()] == []


def test_times_in_the_usual_spellings(tmp_path):
    spellings = ["2031-01-31T13:05:00Z", "1/31/2031 1:05 PM", "2031/01/31 14:05:00 +01:00"]
    path = write(tmp_path / "a.csv", "\n".join(["at", *spellings, '"Fri, 31 Jan 2031 13:05 GMT"']))
    assert read("read_csv", path) == [{"at": "2031-01-31 13:05:00"}] * 4


def test_dates_and_years_may_head_columns_of_numbers(tmp_path):
    path = write(tmp_path / "a.csv", "land,2031-01-01\nMali,5\n")
    assert read("read_csv", path) == [{"land": "Mali", "c_2031_01_01": 5}]
    path = write(tmp_path / "a.csv", "land,2031\nMali,5\n")
    assert read("read_csv", path) == [{"land": "Mali", "c_2031": 5}]


def test_names_become_distinct_identifiers(tmp_path):
    path = write(tmp_path / "a.csv", "a b,a_b,class,2nd,_id,x,x,,Größe (m²)\n" + "1," * 8 + "1\n")
    names = ["a_b_2", "a_b", "class_", "c_2nd", "id", "x", "x_2", "column_8", "Größe_m"]
    assert list(read("read_csv", path)[0]) == names


@pytest.mark.parametrize("value", ["oops", "007", "1.5", "9223372036854775808"])
def test_a_value_past_the_sample_is_placed_or_set_aside(tmp_path, value):
    path = write(tmp_path / "a.csv", f"t,n\r\na,1\r\nb,2\r\nc,{value}\r\nd,4\r\n")
    message = refusal("read_csv", path, sample_bytes=6)
    assert_mentions(message, path, "line 4, byte 15", "column 'n'", f"'{value}' is not a BIGINT")
    options = {"sample_bytes": 6, "error_handling": "bad"}
    assert [row["n"] for row in read("read_csv", path, **options)] == [1, 2, 4]
    (bad,) = read("read_csv", path, output="bad", **options)
    assert (bad["failed_row"], bad["source"]) == (f"c,{value}", f"{path}, byte 15")


def test_a_decimal_is_never_rounded(tmp_path):
    path = write(tmp_path / "a.csv", "n\n1.50\n1.005\n")
    message = refusal("read_csv", path, schema="n DECIMAL(5,2)")
    assert_mentions(message, "'1.005' is not exactly a DECIMAL(5,2)")


def test_a_row_of_totals_is_warned_of(tmp_path):
    path = write(tmp_path / "a.csv", "id,n\n1,1\n2,1\n3,1\nTotal,3\n4\n")
    assert_mentions(refusal("read_csv", path), "column 'id' is read as STRING because of 'Total'")


def test_a_file_that_lacks_a_column_is_not_silently_null(tmp_path):
    write(tmp_path / "1.csv", "a,b\n1,2\n")
    write(tmp_path / "2.csv", "a\n3\n")
    assert_mentions(refusal("read_csv", tmp_path), "2.csv", "no column 'b'")
    assert read("read_csv", tmp_path, allow_missing_columns=True)[1] == {"a": 3, "b": None}
    assert read("read_csv", tmp_path, columns="a") == [{"a": 1}, {"a": 3}]


def test_the_widest_file_is_read_and_a_wider_one_refused(tmp_path):
    def file(width):
        header = ",".join(f"c{i}" for i in range(width))
        return write(tmp_path / "a.csv", header + "\n" + ",".join("1" * width))

    assert len(read("read_csv", file(20_000))[0]) == 20_000
    assert_mentions(refusal("read_csv", file(20_001)), "over 20000 columns")


def test_an_open_quote_fails_at_the_record_limit_even_with_error_handling(tmp_path):
    path = write(tmp_path / "a.csv", 'a,b\n1,2\n3,"x\n' + "4,5\n" * 1000)
    options = {"schema": "a INT, b STRING", "max_record_bytes": 100, "bundle_size_bytes": 500}
    message = refusal("read_csv", path, error_handling="bad", **options)
    assert_mentions(message, "byte 8", "`max_record_bytes`", "never closed")


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ("Price ($),Price (€),n", "n,Price (€),Price ($)\n3,2,1", ["Price", "Price_2", "n"]),
        ("<5,>5,n", ">5,<5,n\n2,1,3", ["c_5", "c_5_2", "n"]),
        ("x,x,n", "n,x,x\n3,1,2", ["x", "x_2", "n"]),
    ],
)
def test_columns_that_map_to_one_name_stay_apart_in_any_order(tmp_path, first, second, names):
    write(tmp_path / "1.csv", first + "\n1,2,3")
    write(tmp_path / "2.csv", second)
    assert read("read_csv", tmp_path) == [dict(zip(names, [1, 2, 3], strict=True))] * 2


def test_a_later_file_may_add_a_column_that_maps_to_an_earlier_name(tmp_path):
    write(tmp_path / "1.csv", "n,A-\n1,2")
    write(tmp_path / "2.csv", "n,A+,A-\n3,4,5")
    assert read("read_csv", tmp_path, allow_missing_columns=True) == [
        {"n": 1, "A": 2, "A_2": None},
        {"n": 3, "A": 5, "A_2": 4},
    ]


def test_a_chosen_order_holds_for_dotted_dates_too(tmp_path):
    path = write(tmp_path / "a.csv", "d\n01.02.2031\n")
    assert read("read_csv", path) == [{"d": "2031-02-01"}]
    assert read("read_csv", path, date_order="month_first") == [{"d": "2031-01-02"}]
    path = write(tmp_path / "a.csv", "d\n01.31.2031\n")
    assert read("read_csv", path, date_order="month_first") == [{"d": "2031-01-31"}]


def test_empty_files_do_not_use_up_the_sample(tmp_path):
    for number in range(10, 40):
        write(tmp_path / f"{number}.csv", "n\n1\n" if number == 11 else "")
    assert read("read_csv", tmp_path) == [{"n": 1}]


@pytest.mark.parametrize(
    "content",
    ["name,city\nAl,Rome,x\nBo,Paris,5\nCy,Oslo,6\n", "name,note\nAl,hi\n\nBo,a,b\nCy,c,d\n"],
)
def test_the_header_of_a_ragged_table_is_not_dropped_as_a_title(tmp_path, content):
    path = write(tmp_path / "a.csv", content)
    assert_mentions(refusal("read_csv", path), "has 3 values", "`skip_rows`")
    rows = read("read_csv", path, ignore_extra_columns=True)
    assert [row["name"] for row in rows] == ["Al", "Bo", "Cy"]


def test_a_title_with_a_comma_is_skipped_if_a_blank_row_sets_it_off(tmp_path):
    path = write(tmp_path / "a.csv", "Sales, 2031\n\na,b,c\n1,2,3\n")
    assert read("read_csv", path) == [{"a": 1, "b": 2, "c": 3}]


def test_a_value_that_spells_the_only_column_is_not_its_header(tmp_path):
    path = write(tmp_path / "a.csv", "word\nfoo\nname\nbar\n")
    assert_mentions(refusal("read_csv", path, schema="name STRING"), "no column 'name'")
    path = write(tmp_path / "a.csv", "A title\n\nname\nbar\n")
    assert read("read_csv", path, schema="name STRING") == [{"name": "bar"}]


@pytest.mark.parametrize(
    "top", ["# note\n# more, here\na,b", "# x, y\n" * 40 + "a,b", "# a,b", "#a,b"], ids=range(4)
)
def test_remarks_are_skipped_but_a_header_may_look_like_one(tmp_path, top):
    assert read("read_csv", write(tmp_path / "a.csv", top + "\n1,2\n")) == [{"a": 1, "b": 2}]


@pytest.mark.parametrize("options", [{}, {"schema": "n INT, t STRING"}])
def test_points_that_may_group_thousands_are_not_guessed(tmp_path, options):
    path = write(tmp_path / "a.csv", "n;t\n12.000;x\n")
    assert_mentions(refusal("read_csv", path, **options), "12.000 or 12000", "`decimal_separator`")
    assert read("read_csv", path, decimal_separator="comma", **options) == [{"n": 12000, "t": "x"}]
    path = write(tmp_path / "a.csv", "n;t\n12.000;x\n1.0000;y\n")
    assert [row["n"] for row in read("read_csv", path, **options)] == [12, 1]


@pytest.mark.parametrize(
    ("content", "names"),
    [("0,1,2\n5,6,7\n", ["c_0", "c_1", "c_2"]), (",0,1\n5,6,7\n", ["column_1", "c_0", "c_1"])],
)
def test_the_numbers_that_pandas_gives_columns_are_a_header(tmp_path, content, names):
    rows = read("read_csv", write(tmp_path / "a.csv", content))
    assert rows == [dict(zip(names, [5, 6, 7], strict=True))]


def test_a_header_one_name_short_never_shifts_the_values(tmp_path):
    path = write(tmp_path / "a.tsv", "x\ty\nr1\t1\t2\nr2\t3\t4\n")
    assert_mentions(refusal("read_csv", path, ignore_extra_columns=True), "`unnamed_column`")
    options = {"unnamed_column": "first", "schema": "y INT, x INT", "bundle_size_bytes": 5}
    assert read("read_csv", path, **options) == [{"y": 2, "x": 1}, {"y": 4, "x": 3}]
    assert read("read_csv", path, unnamed_column="last")[0] == {"x": "r1", "y": 1, "column_3": 2}
    path = write(tmp_path / "b.tsv", '"x"\n"r1"\t"a"\n')
    assert read("read_csv", path, unnamed_column="first") == [{"column_1": "r1", "x": "a"}]


def test_quotes_do_not_silently_join_the_rows_of_a_tsv(tmp_path):
    path = write(tmp_path / "a.tsv", 'id\tt\tn\n1\t"Open\t6\n2\tx\t7\n3\t12"\t8\n')
    assert_mentions(refusal("read_csv", path), "line 2", "quotes join 3 lines", "`quote`")
    assert [row["t"] for row in read("read_csv", path, quote="")] == ['"Open', "x", '12"']
    assert [row["t"] for row in read("read_csv", path, escape='"')] == ["Open\t6\n2\tx\t7\n3\t12"]
    path = write(tmp_path / "a.tsv", 'id\tt\tn\n1\t"two\nlines"\t6\n')
    assert read("read_csv", path) == [{"id": 1, "t": "two\nlines", "n": 6}]


@pytest.mark.parametrize("bundle_size_bytes", [1, 7, 1000])
def test_the_text_that_databases_dump(tmp_path, bundle_size_bytes):
    cells = {
        r"a\nb\tc": "a\nb\tc",
        "C:\\\\": "C:\\",
        r"\N": None,
        r"\\N": r"\N",
        "x\\\n9\\\ty\\\\\\\n": "x\n9\ty\\\n",
        '"q': '"q',
    }
    path = write(tmp_path / "a.tsv", "n\tt\n" + "".join(f"1\t{cell}\n" for cell in cells))
    rows = read("read_csv", path, quote="", escape="\\", bundle_size_bytes=bundle_size_bytes)
    assert [row["t"] for row in rows] == list(cells.values())


def test_an_escape_holds_outside_quotes_too(tmp_path):
    path = write(tmp_path / "a.csv", "n,t\n1,red\\, green\n2,C:\\new\n")
    assert [row["t"] for row in read("read_csv", path, escape="\\")] == ["red, green", "C:\\new"]
