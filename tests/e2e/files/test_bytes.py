"""From a file's bytes to its text: encodings and archives."""

import zipfile
import zlib

import pytest

from e2e.files.helpers import assert_mentions, read, refusal, write

TEXTS = {
    "read_csv": ("id,town\n1,{}\n", "town"),
    "read_json": ('{{"id":1,"town":"{}"}}\n', "town"),
    "read_text": ("{}\n", "line"),
}


@pytest.mark.parametrize("transform", TEXTS)
@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("cp1250", "Łódź"),
        ("cp1252", "Zoë €"),
        ("latin-1", "Köln"),
        ("cp932", "東京"),
        ("utf_16_le", "Rome"),
        ("utf-16-be", "Уфа RU"),
    ],
)
def test_an_encoding_is_declared_and_never_guessed(tmp_path, transform, encoding, word):
    text, field = TEXTS[transform]
    path = write(tmp_path / "a", text.format(word).encode(encoding))
    assert_mentions(refusal(transform, path), path, "`encoding`")
    rows = read(transform, path, encoding=encoding, bundle_size_bytes=5)
    assert [row[field] for row in rows] == [word]


def test_big_endian_text_is_not_read_as_little_endian(tmp_path):
    path = write(tmp_path / "a.csv", "name\nZoë\n".encode("utf-16-be"))
    assert_mentions(refusal("read_csv", path, encoding="UTF-16"), "utf-16be")


def test_a_byte_order_mark_outranks_the_option(tmp_path):
    for encoding in "cp1252", "utf-8-sig", "utf-16":
        write(tmp_path / f"{encoding}.csv", "name\nZoë\n".encode(encoding))
    assert read("read_csv", tmp_path, encoding="cp1252") == [{"name": "Zoë"}] * 3


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_delimiter_is_sought_in_the_decoded_text(tmp_path, encoding):
    path = write(tmp_path / "a.csv", "a|€|b\n1|€|2\n".encode(encoding))
    assert read("read_csv", path, delimiter="|€|", encoding=encoding) == [{"a": 1, "b": 2}]


def test_zero_bytes_may_end_records(tmp_path):
    path = write(tmp_path / "a", "a\0b\0c\0d\0")
    assert [row["line"] for row in read("read_text", path, delimiter="\\0")] == list("abcd")


def test_a_column_in_another_encoding_matters_only_if_it_is_asked_for(tmp_path):
    path = write(tmp_path / "a.csv", "id,Größe\n1,groß\n".encode("cp1252"))
    assert read("read_csv", path, schema="id INT") == [{"id": 1}]
    assert read("read_csv", path, columns="id") == [{"id": 1}]
    assert_mentions(refusal("read_csv", path, columns="Größe"), "`encoding`")
    message = refusal("read_csv", path, schema="id INT, Größe STRING", allow_missing_columns=True)
    assert_mentions(message, "`encoding`")


ROWS = [{"n": n, "square": n**2} for n in range(30_000)]
TABLE = "n,square\n" + "".join(f"{row['n']},{row['square']}\n" for row in ROWS)


def archive(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as out:
        for name, text in files.items():
            out.writestr(name, text)
    return path


@pytest.mark.parametrize("level", [1, 6])
def test_hadoops_deflate_files(tmp_path, level):
    path = write(tmp_path / "a.csv.deflate", zlib.compress(TABLE.encode(), level))
    assert read("read_csv", path) == ROWS


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_archive_of_one_file_is_that_file(tmp_path, method):
    files = {"d/": "", "d/a.csv": TABLE, "__MACOSX/d/._a.csv": "x"}
    path = archive(tmp_path / "a.zip", files, method)
    assert read("read_csv", path, bundle_size_bytes=50_000) == ROWS

    whole = path.read_bytes()
    middle = len(whole) // 2
    for damaged in whole[:middle], whole[:middle] + b"77" + whole[middle + 2 :]:
        assert_mentions(refusal("read_text", write(path, damaged), error_handling="bad"), "corrupt")


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["a.csv", "b.csv"], "holds 2 files"), (["[Content_Types].xml"], "Excel workbook")],
)
def test_other_archives_are_refused(tmp_path, names, cause):
    path = archive(tmp_path / "a.zip", dict.fromkeys(names, "n\n1\n"))
    assert_mentions(refusal("read_csv", path), path, cause)
