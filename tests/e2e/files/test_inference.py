"""Inference gives a type only where no value changes, and conversion changes none."""

import json
import random

import pytest

from e2e.files.helpers import assert_mentions, read, refusal, write


def column(tmp_path, values, delimiter=","):
    rows = "".join(f'a{delimiter}"{value}"\n' for value in values)
    return write(tmp_path / "a.csv", f"k{delimiter}v\n{rows}")


def values_of(transform, path, **options):
    return [row["v"] for row in read(transform, path, **options)]


def lines(tmp_path, values):
    return write(tmp_path / "a.json", "".join(f'{{"v":{value}}}\n' for value in values))


TOO_PRECISE = [
    ["0.5", str(2**53 + 1)],
    ["0.5", "99999999999999.99"],
    ["0.5", "1700000000.123456789"],
    ["0.5", "1e-400"],
]


@pytest.mark.parametrize(
    "values",
    [
        ["007", "12"],
        ["+4930123456", "+4930123457"],
        ["+44", "+1"],
        ["12E3", "45E10", "7001"],
        ["81E590003", "7001"],
        ["(1)", "(2)"],
        ["(007)", "12"],
        ["12345678901234567890123", "1"],
        ["192.168.100.200", "10.100.200.250"],
        ["1.9", "1.10", "2"],
        ["250.0", "250.10", "250.01"],
        ["250.0", "250.00", "401.9"],
        ["+1.5551234567", "+44.2071234567"],
        ["1.100.200", "2.300.400"],
        ["2031.1.2", "2031.2.1"],
        ["1.2.2031", "3.1.2000"],
        ["1234-10-11", "5678-01-02"],
        ["1,2", "3,4", "7"],
        ["101,102,103", "201,202", "301"],
        ["1,22,333", "7"],
        ["yes", "true", "no"],
        ["555 123 456", "555 123 457"],
        ["NA", "NO"],
        ["NO", "NO"],
        ["Y", "N"],
        ["T", "F"],
        ["1-2-3", "None"],
        ["1.0000000000000001", "1.0000000000000002"],
        ["2031-01-31 00:00:00.000000001", "2031-01-31 00:00:00.000000002"],
        *TOO_PRECISE,
    ],
    ids=" ".join,
)
def test_codes_stay_text(tmp_path, values):
    assert values_of("read_csv", column(tmp_path, values)) == values


@pytest.mark.parametrize(
    "expected",
    [
        {"1e-05": 1e-05, "2E3": 2000},
        {"1e+05": 100_000, "3": 3},
        {"+5": 5, "-3": -3},
        {"+40.7127753": 40.7127753, "-3.5": -3.5},
        {"10.00": 10, "9.5": 9.5},
        {"(9)": -9, "4": 4},
        {"9.50": 9.5, "10.25": 10.25, "3": 3},
        {"1,234,567": 1_234_567, "123,456": 123_456},
        {"1,25,000": 125_000, "12,34,567": 1_234_567},
        {"3,05": 3.05, "1,5": 1.5},
        {"0.30000000000000004": 0.1 + 0.2, "1.000000000000000056e-01": 0.1},
        {"2031.01.02": "2031-01-02", "2031.1.3": "2031-01-03"},
        {"2031-01-31 00:00:00.000001000": "2031-01-31 00:00:00.000001"},
        {"yes": True, "No": False},
    ],
    ids=" ".join,
)
def test_one_reading_gives_a_type(tmp_path, expected):
    assert values_of("read_csv", column(tmp_path, expected)) == list(expected.values())


def test_a_decimal_comma_needs_semicolons_or_a_word_from_the_user(tmp_path):
    assert values_of("read_csv", column(tmp_path, ["1,2", "3,4"], ";")) == [1.2, 3.4]
    assert values_of("read_csv", column(tmp_path, ["3,1", "3,10"], ";")) == ["3,1", "3,10"]
    path = column(tmp_path, ["1,2", "3,4"], "\t")
    assert values_of("read_csv", path) == ["1,2", "3,4"]
    assert values_of("read_csv", path, decimal_separator="comma") == [1.2, 3.4]
    assert values_of("read_csv", path, schema="v DOUBLE") == [1.2, 3.4]
    path = write(tmp_path / "a.csv", "v;price\n1,2;9.5\n")
    assert read("read_csv", path) == [{"v": "1,2", "price": 9.5}]


@pytest.mark.parametrize("values", TOO_PRECISE, ids=" ".join)
@pytest.mark.parametrize(("transform", "file"), [("read_csv", column), ("read_json", lines)])
def test_an_inferred_double_never_changes_a_digit(tmp_path, transform, file, values):
    path = file(tmp_path, values)
    assert values_of(transform, path) == values
    assert_mentions(refusal(transform, path, sample_bytes=1), values[1], "would lose digits")
    assert values_of(transform, path, schema="v DOUBLE") == [float(value) for value in values]


def test_printed_doubles_are_doubles_though_a_last_digit_be_off(tmp_path):
    draw = random.Random(1)
    values = [repr(draw.random()) for _ in range(100)] + ["0.30000000000000005"]
    assert values_of("read_json", lines(tmp_path, values)) == [float(value) for value in values]


@pytest.mark.parametrize(
    ("first", "later"),
    [("7001", "12E3"), ("7", "101,102,103"), ("7", "+44"), ("true", "1"), ("true", "F")],
)
def test_a_code_past_the_sample_is_not_converted(tmp_path, first, later):
    path = column(tmp_path, [first, later])
    assert_mentions(refusal("read_csv", path, sample_bytes=1), f"'{later}' is not a")


def test_a_grouped_number_past_the_sample_is_still_a_number(tmp_path):
    path = column(tmp_path, ["7", "1,234,567"])
    assert values_of("read_csv", path, sample_bytes=1) == [7, 1_234_567]
    path = column(tmp_path, ["7", "101,102,103"])
    assert values_of("read_csv", path, sample_bytes=1, decimal_separator="point")[1] == 101_102_103


def test_versions_in_different_files_stay_apart(tmp_path):
    write(tmp_path / "1.csv", "v\n1.1\n1.9\n")
    write(tmp_path / "2.csv", "v\n1.10\n1.11\n")
    assert values_of("read_csv", tmp_path) == ["1.1", "1.9", "1.10", "1.11"]
    write(tmp_path / "2.csv", "v\n1.10\n3.05\n")
    assert values_of("read_csv", tmp_path) == [1.1, 1.9, 1.1, 3.05]


def test_a_version_past_the_sample_keeps_its_zero(tmp_path):
    path = column(tmp_path, ["1.1", "2.0", "10", "1.10"])
    assert_mentions(refusal("read_csv", path, sample_bytes=1), "'1.10' would lose a last zero")
    rows = values_of("read_csv", path, sample_bytes=1, decimal_separator="point")
    assert rows == [1.1, 2, 10, 1.1]
    assert values_of("read_csv", column(tmp_path, ["9.25", "9.50"]), sample_bytes=1) == [9.25, 9.5]


def test_a_date_beyond_its_files_share_of_the_sample_settles_the_order(tmp_path):
    for name in "abcd":
        write(tmp_path / f"{name}.csv", "v\n" + "01/02/2031\n" * 50 + "13/02/2031\n")
    rows = values_of("read_csv", tmp_path, sample_bytes=1000)
    assert rows == (["2031-02-01"] * 50 + ["2031-02-13"]) * 4


@pytest.mark.parametrize(
    ("transform", "usual", "rare", "options"),
    [
        ("read_csv", "n\n1\n", "n,v\n1,x\n", {"allow_missing_columns": True}),
        ("read_json", '{"n":1}', '{"n":1,"v":"x"}', {}),
    ],
)
def test_a_column_of_one_small_file_among_many_is_found(tmp_path, transform, usual, rare, options):
    for number in range(30):
        write(tmp_path / f"{number:02}", rare if number == 14 else usual)
    assert [value for value in values_of(transform, tmp_path, **options) if value] == ["x"]
    assert read(transform, tmp_path, ignore_extra_columns=True) == [{"n": 1}] * 30


def test_na_is_null_except_in_text(tmp_path):
    path = write(tmp_path / "a.csv", 'v,n\nNA,NA\nNone,1\n"",None\n,3\nNULL,4\n"NULL",5\n')
    assert values_of("read_csv", path) == ["NA", "None", "", None, None, "NULL"]
    assert [row["n"] for row in read("read_csv", path)] == [None, 1, None, 3, 4, 5]
    path = write(tmp_path / "a.csv", "t,n\nNULL,-999\n?,1\n")
    rows = read("read_csv", path, null_values=["?", "-999"])
    assert rows == [{"t": "NULL", "n": None}, {"t": None, "n": 1}]


@pytest.mark.parametrize(
    ("clear", "doubtful", "option"),
    [
        ("31/01/2031", "3/4/2031", "`date_order`"),
        ("1,234.5", "1,234", "`decimal_separator`"),
        ("1.234,5", "1.234", "`decimal_separator`"),
    ],
)
def test_one_file_settles_nothing_for_another(tmp_path, clear, doubtful, option):
    for name, value in ("1", clear), ("2", doubtful), ("3", clear):
        write(tmp_path / f"{name}.tsv", f"k\tv\na\t{value}\n")
    assert_mentions(refusal("read_csv", tmp_path), "2.tsv", doubtful, option)
    assert read("read_csv", tmp_path, columns="k") == [{"k": "a"}] * 3


@pytest.mark.parametrize("options", [{}, {"schema": "v DATE"}])
def test_a_date_far_down_the_file_settles_its_order(tmp_path, options):
    path = column(tmp_path, ["01/02/2031"] * 10_000 + ["13/02/2031"])
    rows = values_of("read_csv", path, bundle_size_bytes=50_000, **options)
    assert rows == ["2031-02-01"] * 10_000 + ["2031-02-13"]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("BIGINT", "(9)"),
        ("BIGINT", "9-"),
        ("BIGINT", "1,234,567"),
        ("BIGINT", "NA"),
        ("BOOLEAN", "Y"),
        ("DOUBLE", "1,5"),
        ("DECIMAL(9,2)", "1 234.5"),
        ("DATE", "31/01/2031"),
        ("DATE", "01.02.2031"),
    ],
)
def test_spreadsheet_spellings_belong_to_csv(tmp_path, kind, value):
    assert len(read("read_csv", column(tmp_path, [value]), schema=f"v {kind}")) == 1
    path = lines(tmp_path, [json.dumps(value)])
    assert_mentions(refusal("read_json", path, schema=f"v {kind}"), f"'{value}' is not")


@pytest.mark.parametrize(
    ("unit", "value", "expected"),
    [
        ("seconds", "1927584000", "2031-01-31 00:00:00"),
        ("seconds", "-0.25", "1969-12-31 23:59:59.75"),
        ("milliseconds", "1927584000123", "2031-01-31 00:00:00.123"),
        ("milliseconds", '"1.927584e12"', "2031-01-31 00:00:00"),
        ("microseconds", "1", "1970-01-01 00:00:00.000001"),
        ("nanoseconds", "1927584000000001000", "2031-01-31 00:00:00.000001"),
    ],
)
def test_a_timestamp_is_read_from_a_count_in_the_unit_given(tmp_path, unit, value, expected):
    files = {
        "read_csv": column(tmp_path, [value.strip('"')]),
        "read_json": lines(tmp_path, [value]),
    }
    for transform, path in files.items():
        assert values_of(transform, path, schema="v TIMESTAMP", timestamp_unit=unit) == [expected]
        assert_mentions(refusal(transform, path, schema="v TIMESTAMP"), "`timestamp_unit`")


def test_milliseconds_taken_for_seconds_are_refused(tmp_path):
    path = lines(tmp_path, [1927584000123])
    message = refusal("read_json", path, schema="v TIMESTAMP", timestamp_unit="seconds")
    assert_mentions(message, "outside the years 1 to 9999")


@pytest.mark.parametrize("value", ["2031-01-31T00:00:00.1234567Z", "1927584000.1234567"])
def test_digits_past_the_microsecond_are_dropped_only_on_request(tmp_path, value):
    options = {"schema": "v TIMESTAMP", "timestamp_unit": "seconds"}
    files = {"read_csv": column(tmp_path, [value]), "read_json": lines(tmp_path, [f'"{value}"'])}
    for transform, path in files.items():
        assert_mentions(refusal(transform, path, **options), value, "`truncate_timestamps`")
        rows = values_of(transform, path, truncate_timestamps=True, **options)
        assert rows == ["2031-01-31 00:00:00.123456"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["-1", "7"], [-1, 7]),
        (["1.5", "2.0"], [1.5, 2]),
        (["False", "True"], [False, True]),
        (["1", "1.0"], None),
        (["1.1", "1.10"], None),
        (["+1", "1"], None),
        (["12E3", "7"], None),
        (["1", "NA"], None),
        (["N", "Y"], None),
        (["no", "yes"], None),
        (["(9)", "1"], None),
        (["2031-01-02", "2031-1-2"], None),
        (["1", "nan"], None),
        (["0.5", str(2**53 + 1)], None),
    ],
)
def test_a_folder_has_a_type_only_if_it_is_spelt_as_one(tmp_path, names, expected):
    for number, name in enumerate(names):
        write(tmp_path / f"v={name}" / "a.csv", f"n\n{number}\n")
    rows = sorted(read("read_csv", tmp_path), key=lambda row: row["n"])
    assert [row["v"] for row in rows] == (expected or names)
