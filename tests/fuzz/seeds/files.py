"""CSV, JSON and Avro."""

import bz2
import gzip
import io
import json
import lzma
import struct
import zipfile
import zlib

from .wire import Seeds, message, varint

BAD_ROWS = "error_handling=bad"
SCALARS = (
    "a TINYINT, b DECIMAL(9,2), c FLOAT, d DATE, e TIMESTAMP, f BOOLEAN, g BYTES, h STRING NOT NULL"
)
NESTED = "a ARRAY<INT NOT NULL>, b MAP<INT, DECIMAL>, c STRUCT<d DATE NOT NULL, e ARRAY<STRING>>"
SHARED = """schema= columns= file_name_column= hive_partitioning=false encoding= sample_bytes=
    max_record_bytes= ignore_extra_columns=true compression= bundle_size_bytes= utf-16le latin1
    SMALLINT BIGINT DOUBLE DECIMAL(38,38) TIMESTAMP ARRAY< MAP<STRING, STRUCT< null true nan -inf
    timestamp_unit=seconds truncate_timestamps=true max_bad_rows= max_bad_bytes=
    1e308 9223372036854775807 2031-02-03 T04:05:06.789 +01:00 \ufeff é"""
COMMON_WORDS = [*SHARED.split(), BAD_ROWS, " NOT NULL", "\r\n"]


def zipped(text):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as out:
        out.writestr(zipfile.ZipInfo("a.csv"), text, zipfile.ZIP_DEFLATED)
    return archive.getvalue()


def csv():
    quoted = 'a,b\n1,"x\n2,y"\r\n3,"q""\n"\r4,é\n\n5,"\n6,"\n7,z'
    typed = "a,b,c,d,e,f,g,h\n-128,1.25,1e-3,2031-02-03,2031-02-03T04:05:06.7Z,yes,AAE=,x\n"
    local = (
        "Title\n\nid;when;sum;day\n1;31/01/2031 1:05 PM;1.234,5;3 Feb 2031\n2;;(7);Mar 4, 2031\n"
    )
    cases = [
        ([], quoted),
        ([], "a,b,c,d\n1.5,true,7,2031-02-03 04:05:06\n-2e3,FALSE,-8,2031-02-03T04:05:06Z\n"),
        (["schema=a DOUBLE, b BOOLEAN, c INT", BAD_ROWS], "a,b,c\n1.5,true,7\n.5e1,f,+8\n"),
        ([], ["a,b\n1,é\n".encode() + b"2,\x80\n", "A ,b\n1.5,x\n"]),
        ([BAD_ROWS], local),
        ([f"schema={SCALARS}", BAD_ROWS], typed + "1,2\n,,,,,,,\n"),
        (["schema=a STRING, b STRING", "max_record_bytes=16", BAD_ROWS], quoted),
        (["delimiter=|;", "escape=\\", "comment=#", BAD_ROWS], 'a|;b\n#"c\n"x\\"\n"|;2\n3|;"\\\\"'),
        (["header=false", "quote='", "skip_rows=1", "null_values=-"], "t\n1\t'a'\t-\n2\tb\t$5\n"),
        (["allow_missing_columns=true", "skip_blank_rows=false"], ["a,b\n1\n,\n", "B,c\n2.5,x\n"]),
        (["date_order=auto", "decimal_separator=auto", "sample_bytes=20", BAD_ROWS], local),
        (["columns=b", "file_name_column=f"], ["a,b\n1,2\n", "", "b,a,a\n3,4,5%\n"]),
        (["encoding=cp1252"], "sep=;\nnom;2nd;class\ncafé;1 000;12%\n".encode("cp1252")),
        ([], quoted.encode("utf-16")),
        (["encoding=utf-32"], typed.encode("utf-32")),
        ([], gzip.compress(quoted.encode(), mtime=0)),
        ([], bz2.compress(quoted.encode(), 1)),
        ([], zipped(quoted)),
        (["quote=", "escape=\\", "comment=#"], "a\tb\n1\\\n\t\\N\n#\\\n2\n\\\\\t\\n\n"),
        (["unnamed_column=first", BAD_ROWS], '"a"\t"b"\n"r"\t1.10\t12E3\n"s"\t1.9\t1,2\n'),
        (["schema=a TIMESTAMP", "timestamp_unit=nanoseconds", BAD_ROWS], "a\n1000\n-1e30\n.5\n"),
    ]
    words = """delimiter= quote= escape= comment= header=false skip_rows= null_values= N/A "" ","
        31/12/1999 12/31/99 1,234.5 1.234,5 January PM UTC $ € % sep="""
    return Seeds([message(*case) for case in cases], COMMON_WORDS + words.split())


def json_lines():
    loose = (
        '{"a":[1,2.5e3,null],"b":{"c":"\\u00e9\\ud83d\\ude00\\n","d":true}}\n{"B":{},"a":[]}\r\n'
        '{"t":"2031-02-03","u":12345678901234567890,"a":[[]]}\n'
    )
    typed = (
        '{"a":-128,"b":"1.25","c":1e-3,"d":"2031-02-03","e":"2031-02-03T04:05:06.7Z","f":true,'
        '"g":"AAE=","h":"x"}\n{"h":{"i":[1]},"z":[{"y":"\\""}]}\n'
    )
    cases = [
        ([], loose),
        ([BAD_ROWS, "sample_bytes=30"], loose + "{oops\n7\n"),
        ([f"schema={SCALARS}", BAD_ROWS, "max_record_bytes=128"], typed),
        ([f"schema={NESTED}", BAD_ROWS], '{"a":[1],"b":{"2":0.5},"c":{"d":"2031-2-3","e":[1]}}\n'),
        ([BAD_ROWS], '[{"a":1},\n {"a":"]"}, {"b":[{"c":null}]}]'),
        (["ignore_extra_columns=true"], ['{\n "a": 1\n}\n{\n "a": 2\n}', '{"a b":1,"A":false}']),
        (["columns=a"], loose.encode("utf-16")),
        ([], lzma.compress(loose.encode(), preset=0)),
    ]
    words = r"""{"a": "b": [[ ]] {} [] "" \u0000 \ud800 \" false NaN Infinity -0.0 1E-400"""
    return Seeds([message(*case) for case in cases], COMMON_WORDS + words.split())


def long(number):
    return varint(number << 1 ^ number >> 63)


def blob(data):
    return long(len(data)) + data


def record(name="r", **fields):
    listed = [{"name": key, "type": value} for key, value in fields.items()]
    return {"type": "record", "name": name, "fields": listed}


def avro():
    def logical(name, base, /, **more):
        return {"type": base, "logicalType": name, **more}

    def text(schema):
        return json.dumps(schema, separators=(",", ":")).encode()

    plain = record(a="int", b=["null", "string"], c="float", d="double", e="boolean", f="bytes")
    plain_row = long(-7) + long(1) + blob(b"hi") + struct.pack("<fd?", 0.5, 2.5, True) + blob(b"\0")
    nested = record(
        a={"type": "array", "items": "long"},
        b={"type": "map", "values": record("s", d={"type": "enum", "name": "e", "symbols": ["X"]})},
        c=["s", "int", "null"],
        d={"type": "fixed", "name": "n.f", "size": 2},
    )
    nested_row = long(-1) + blob(long(5)) + long(0) + long(1) + blob(b"k") + bytes(4) + b"ab"
    timed = record(
        a=logical("date", "int"),
        b=logical("decimal", "bytes", precision=9, scale=2),
        c=logical("timestamp-millis", "long"),
        d=logical("timestamp-nanos", "long"),
        e=logical("decimal", "fixed", name="f", size=1, precision=2),
    )
    timed_row = long(22000) + blob(b"\x07\xcf") + long(1 << 40) + long(-1) + b"\x05"
    cases = [
        ([], plain, "null", plain_row),
        ([], plain, "deflate", plain_row),
        (["columns=b", "max_record_bytes=64"], plain, "snappy", plain_row),
        (
            [BAD_ROWS, "schema=a BIGINT, b STRING NOT NULL, c DOUBLE, z INT"],
            plain,
            "null",
            plain_row,
        ),
        ([], nested, "null", nested_row),
        (["schema=a ARRAY<DOUBLE>, b MAP<STRING, STRUCT<d STRING>>"], nested, "null", nested_row),
        ([BAD_ROWS], timed, "null", timed_row),
        (["schema=a TIMESTAMP, b DECIMAL(4,1), c TIMESTAMP", BAD_ROWS], timed, "null", timed_row),
        ([], record(next=["null", "r"]), "null", long(1) + long(0)),
        ([], ["int", "long"], "null", long(1) + long(9)),
    ]
    inputs = [
        message(options, None, text(schema), codec, [long(2) + row * 2, long(0), long(1) + row])
        for options, schema, codec, row in cases
    ]

    def container(schema, codec, block):
        pairs = [b"avro.schema", text(schema), b"avro.codec", codec]
        header = b"Obj\1" + long(2) + b"".join(map(blob, pairs)) + long(0)
        return header + b"S" * 16 + long(1) + blob(block) + b"S" * 16

    snappy = b"\2\4\2a" + struct.pack(">I", zlib.crc32(b"\2a"))
    wider = record(a="long", g="string")
    inputs += [
        message([], [container(plain, b"null", plain_row), container(wider, b"null", b"\2\2a")]),
        message([], container("string", b"snappy", snappy)),
        message([], container("string", b"xz", lzma.compress(b"\2a", preset=0))),
    ]
    names = """null boolean int long float double bytes string record enum array map fixed type name
        namespace fields items values symbols size logicalType precision scale default aliases date
        decimal uuid duration time-millis time-micros timestamp-micros local-timestamp-millis"""
    return Seeds(inputs, COMMON_WORDS + [f'"{name}"' for name in names.split()] + ["zstandard"])
