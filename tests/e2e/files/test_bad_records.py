"""How much `error_handling` may set aside, and what is counted."""

import json

import pytest

from e2e.files.helpers import assert_mentions, read, refusal, write

ROWS = "".join(f"{n},x\n" for n in range(100))
OBJECTS = [json.dumps({"n": n, "t": "x"}, indent=1) for n in range(100)]
OPTIONS = {"schema": "n INT, t STRING", "error_handling": "bad"}

SWALLOWED = {
    "an open quote": ("read_csv", 'n,t\n1,x\n2,"x\n3,x\n'),
    "a quote that a later one closes": ("read_csv", f'n,t\n1,x\n2,"x\n{ROWS}3,"y"\n'),
    "two quotes in a column of numbers": ("read_csv", f'n,t\n1,x\n"2,x\n{ROWS}3",y\n'),
    "two quotes in a column of text": ("read_csv", f'n,t\n1,x\n2,"x\n{ROWS}3,12"\n'),
    "a lost brace": ("read_json", "\n".join([OBJECTS[1], OBJECTS[2][:-1], OBJECTS[3]])),
    "one line of objects": ("read_json", '{"n":1}{"n":"}' + '{"n":2}' * 100),
}


@pytest.mark.parametrize("case", SWALLOWED)
def test_one_bad_record_may_not_swallow_the_rows_after_it(tmp_path, case):
    transform, content = SWALLOWED[case]
    path = write(tmp_path / "a", content)
    assert_mentions(refusal(transform, path, **OPTIONS), path, "runs on through", "`max_bad_rows`")
    assert_mentions(refusal(transform, path, max_bad_rows=1, **OPTIONS), "`max_bad_rows` (1)")
    assert [row["n"] for row in read(transform, path, max_bad_rows=1000, **OPTIONS)] == [1]


def test_a_sound_value_of_many_lines_is_one_row(tmp_path):
    path = write(tmp_path / "a", 'n,t\nx,"' + "a line\n" * 50 + '"\n1,x\n')
    assert read("read_csv", path, max_bad_rows=1, **OPTIONS) == [{"n": 1, "t": "x"}]


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_two_stray_quotes_do_not_make_one_value_of_many_rows(tmp_path, delimiter):
    path = write(tmp_path / "a", f'n,t\n1,"x\n{ROWS}2,12"\n'.replace(",", delimiter))
    assert_mentions(refusal("read_csv", path), "quotes join 102 lines")
    assert len(read("read_csv", path, quote="")) == 102
    assert len(read("read_csv", path, escape='"')) == 1


def test_a_value_may_hold_a_table_as_wide_as_its_own(tmp_path):
    path = write(tmp_path / "a", f'n,t\n1,"{ROWS}"\n')
    assert read("read_csv", path) == [{"n": 1, "t": ROWS}]


def test_a_stray_quote_in_indented_json_spoils_one_record(tmp_path):
    path = write(tmp_path / "a", "\n".join([OBJECTS[0], OBJECTS[1].replace("x", 'x"'), *OBJECTS]))
    assert len(read("read_json", path, **OPTIONS)) == 101


@pytest.mark.parametrize(
    ("transform", "content", "options"),
    [
        ("read_csv", b"n,t\n" + b"1,x\nbad,row\n" * 3, OPTIONS),
        ("read_json", b'{"n":1}\n{"n":x}\n' * 3, OPTIONS),
        ("read_text", b"good\nbad \xff\xff\xff\n" * 3, {"error_handling": "bad"}),
    ],
    ids=["csv", "json", "text"],
)
def test_the_limits_count_rows_and_bytes(tmp_path, transform, content, options):
    path = write(tmp_path / "a", content)
    assert len(read(transform, path, max_bad_rows=3, max_bad_bytes=21, **options)) == 3
    assert_mentions(refusal(transform, path, max_bad_rows=2, **options), path, "3 bad rows")
    assert_mentions(refusal(transform, path, max_bad_bytes=20, **options), path, "21 bad bytes")


def test_many_bad_records_pass_by_default(tmp_path):
    path = write(tmp_path / "a", "n,t\n" + "1,x\nbad,row\n" * 20_000)
    assert len(read("read_csv", path, **OPTIONS)) == 20_000


@pytest.mark.parametrize(
    ("transform", "content"),
    [("read_csv", "n,t\n1,x\n\n,\n2,y\n \n"), ("read_json", '{"n":1}\n\n\n{"n":2}\n \n')],
)
def test_blank_rows_are_counted(runner, service, tmp_path, transform, content):
    path = write(tmp_path / "a", content)
    result = runner.run(lambda p: p | service.transform(transform, path=path, bundle_size_bytes=8))
    assert (len(result.rows), result.counter("skipped_blank_rows")) == (2, 3)
