"""JSON lines, and JSON that is not quite that."""

import json

import pytest
import zstandard

from e2e.files.helpers import assert_mentions, read, refusal, write

ROWS = [
    {"id": 1, "name": 'Zoë "😀"\n', "tags": ["a", None], "at": {"x": 1.5, "deep": [{"ok": True}]}},
    {"id": -2, "name": None, "tags": [], "at": None},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)

SPELLINGS = {
    "lines": LINES,
    "escapes": "\r\n\r\n".join(map(json.dumps, ROWS)),
    "array": json.dumps(ROWS),
    "indented array": json.dumps(ROWS, indent=2),
    "indented objects": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "one line": LINES.replace("}\n", "}"),
    "utf-16": LINES.encode("utf-16"),
    "bom": "\ufeff" + LINES,
    "keys in another order and case": LINES.splitlines()[0] + '\n{"Tags": [], "ID": -2}',
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_ordinary_file_gives_the_rows_of_a_clean_one(tmp_path, spelling):
    path = write(tmp_path / "a.json", SPELLINGS[spelling])
    assert read("read_json", path, bundle_size_bytes=30) == ROWS


def test_both_of_two_zstd_frames_are_read(tmp_path):
    frames = zstandard.compress(b'{"n":1}\n') + zstandard.compress(b'{"n":2}\n')
    assert read("read_json", write(tmp_path / "a", frames)) == [{"n": 1}, {"n": 2}]


def test_strings_of_digits_and_long_integers_are_unchanged(tmp_path):
    lines = '{"c":"007","n":1}\n{"c":"1234567890123456789","n":123456789012345678901}'
    assert read("read_json", write(tmp_path / "a", lines)) == [
        {"c": "007", "n": "1"},
        {"c": "1234567890123456789", "n": "123456789012345678901"},
    ]


def test_keys_that_map_to_one_name_stay_apart(tmp_path):
    path = write(tmp_path / "a", '{"_id":1,"id":2,"A":3,"a":4,"in":{"_id":5}}\n{"a":6,"_id":7}')
    assert read("read_json", path) == [
        {"id_2": 1, "id": 2, "A": 3, "a": 4, "in_": {"id": 5}},
        {"id_2": 7, "id": None, "A": None, "a": 6, "in_": None},
    ]


def test_a_schema_converts_strings_and_drops_other_keys(tmp_path):
    path = write(tmp_path / "a", '{"d":"31 Jan 2031","n":"12","m":{"1":[2]},"x":0,"j":[1, {}]}')
    schema = "d DATE, n INT, m MAP<INT, ARRAY<TINYINT>>, j STRING"
    assert read("read_json", path, schema=schema) == [
        {"d": "2031-01-31", "n": 12, "m": {"1": [2]}, "j": "[1, {}]"}
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"a":{"n":"x"}}', "column 'a': field 'n': the string 'x' is not a BIGINT"),
        ('{"a":[1]}', "'[1]' is not a STRUCT"),
        ('{"b":1}', "the key 'b' was not in the records sampled"),
        ('{"a":null,"a":null}', "comes twice"),
        ('{"a":{"n":01}}', "expected a value"),
        ('{"a":{"n":1}', "ends where"),
        ('{"a":{"n":"\\ud8"}}', "a valid escape"),
        ("7", "expected an object"),
        ('{"a":' + "[" * 100_000, "nests over 1000 deep"),
    ],
    ids=range(9),
)
def test_a_bad_record_is_placed_or_set_aside(tmp_path, line, cause):
    good = '{"a":{"n":1}}\n'
    path = write(tmp_path / "a.json", good + line + "\n" + good)
    assert_mentions(refusal("read_json", path, sample_bytes=1), f"{path}, line 2", cause)
    options = {"sample_bytes": 1, "error_handling": "bad"}
    assert len(read("read_json", path, **options)) == 2
    assert [row["failed_row"] for row in read("read_json", path, output="bad", **options)] == [line]


def test_an_array_that_never_closes_is_truncated(tmp_path):
    path = write(tmp_path / "a.json", '[{"n":1},{"n":2}')
    assert_mentions(refusal("read_json", path, error_handling="bad"), "a.json", "truncated")


def test_the_deepest_record_reaches_python(runner, service, tmp_path):
    value = 1
    for _ in range(47):
        value = [value]
    path = write(tmp_path / "a.json", json.dumps({"a": value}))
    assert runner.run(lambda p: p | service.transform("read_json", path=path)).rows == [(value,)]


@pytest.mark.parametrize("keys", [("C++", "C#"), ("1.5", "15"), ("-1", "1"), ("1-12", "11-2")])
def test_keys_that_punctuation_tells_apart_are_not_merged(tmp_path, keys):
    path = write(tmp_path / "a", json.dumps({keys[0]: 1}) + "\n" + json.dumps({keys[1]: 2}))
    assert [list(row.values()) for row in read("read_json", path)] == [[1, None], [None, 2]]
    assert_mentions(refusal("read_json", path, sample_bytes=1), "not in the records sampled")


@pytest.mark.parametrize("sample_bytes", [1, 1000])
def test_keys_that_join_their_words_otherwise_are_merged(tmp_path, sample_bytes):
    path = write(tmp_path / "a", '{"user_id":1}\n{"userId":2}\n{"User ID":3}')
    assert read("read_json", path, sample_bytes=sample_bytes) == [{"user_id": n} for n in (1, 2, 3)]


@pytest.mark.parametrize(("first", "later"), [(1, "NA"), (1, "12"), (True, 1), (True, "y")])
def test_a_value_of_another_type_past_the_sample_is_not_converted(tmp_path, first, later):
    path = write(tmp_path / "a", json.dumps({"a": first}) + "\n" + json.dumps({"a": later}))
    assert_mentions(refusal("read_json", path, sample_bytes=1), "line 2", f"'{later}' is not a")


def test_half_a_surrogate_pair_is_the_replacement_character(tmp_path):
    path = write(tmp_path / "a", r'{"s":"\ud83d \ude00\ud83d\ud83d\ude00\ud83d\u0041\ud83d"}')
    assert read("read_json", path) == [{"s": "\ufffd \ufffd\ufffd😀\ufffdA\ufffd"}]


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("total INT", "any of the keys in `schema`, only others such as 'id'"),
        ("id INT, amuont INT", "the key 'amuont', but some have 'amount'"),
        ("id INT, items ARRAY<STRUCT<colour STRING>>", "the key 'colour', but some have 'color'"),
    ],
)
def test_a_mistake_in_the_schema_is_not_a_column_of_nulls(tmp_path, schema, cause):
    path = write(tmp_path / "a", '{"id":1,"amount":2,"items":[{"color":"red"}]}\n' * 2)
    assert_mentions(refusal("read_json", path, schema=schema, error_handling="bad"), path, cause)
    assert len(read("read_json", path, schema=schema, allow_missing_columns=True)) == 2


@pytest.mark.parametrize("form", ["{}", "[{}]"])
def test_a_key_may_be_rare_or_absent(tmp_path, form):
    records = '{"height":1,"notes":2},\n' * 10_000 + '{"note":3}'
    path = write(tmp_path / "a", form.format(records))
    rows = read("read_json", path, schema="note INT, weight INT")
    assert (len(rows), rows[-1]) == (10_001, {"note": 3, "weight": None})


def test_a_key_that_is_not_asked_for_causes_no_refusal(tmp_path):
    deep = "[" * 100 + "]" * 100
    many = "".join(f',"k{n}":1' for n in range(21_000))
    path = write(tmp_path / "a", f'{{"deep":{deep},"twice":1,"twice":2,"huge":1e999{many},"n":1}}')
    assert read("read_json", path, columns="n") == [{"n": 1}]
    assert read("read_json", path, schema="n INT, deep STRING") == [{"n": 1, "deep": deep}]
    inner = {f"k{n}": 1 for n in range(900)}
    path = write(tmp_path / "a", json.dumps({f"k{n}": inner for n in range(30)} | {"n": 1}))
    assert read("read_json", path, columns="n") == [{"n": 1}]


def test_what_nests_deeper_than_a_type_can_is_text(tmp_path):
    (row,) = read("read_json", write(tmp_path / "a", '{"a":' + "[" * 49 + "]" * 49 + "}"))
    assert json.dumps(row["a"]) == "[" * 47 + '"[[]]"' + "]" * 47


def test_a_late_key_inside_a_chosen_column_is_not_dropped_unseen(tmp_path):
    path = write(tmp_path / "a", '{"n":1,"a":{"x":1}}\n{"n":2,"late":0,"a":{"x":2,"y":3}}')
    assert read("read_json", path, sample_bytes=1, columns="n") == [{"n": 1}, {"n": 2}]
    assert_mentions(refusal("read_json", path, sample_bytes=1, columns="a"), "the key 'y'")
