"""Running the Delta transforms, and making and inspecting tables without Tiebeam."""

import json
import struct
import uuid

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq

import support
import tiebeam

IDS = {"id": int}


def _rows_of(words, path, status, options):
    settings = [f"{key}={value}" for key, value in options.items()]
    done = support.cli(*words, f"path={path}", *settings, "--format=jsonl", status=status)
    return done.stderr if status else [json.loads(line) for line in done.stdout.split("\n")[:-1]]


def preview(name, path, status=0, **options):
    """The rows of a source as dicts, or with a `status` its error."""
    return _rows_of(["preview", name, "--limit=0"], path, status, options)


def maintain(name, path, status=0, **options):
    """The same, for a transform that may change the table."""
    return _rows_of(["run", name], path, status, options)


def ids(path, **options):
    return sorted(row["id"] for row in preview("read_delta", path, **options))


def read_error(path, **options):
    return preview("read_delta", path, status=1, **options)


def write(runner, path, rows, fields=IDS, **options):
    """Write tuples, or bare ids. Returns (path, version, files, rows, bytes, already_committed)."""
    rows = [row if isinstance(row, tuple) else (row,) for row in rows]
    sink = tiebeam.WriteDelta(path, **options)
    (summary,) = runner.run(lambda p: support.typed_rows(p, fields, rows) | sink).rows
    return summary


def their_rows(path, query="SELECT * FROM t", **options):
    """What the deltalake package reads, as tuples."""
    table = deltalake.DeltaTable(path, **options)
    result = pa.table(deltalake.QueryBuilder().register("t", table).execute(query).read_all())
    return tuples(result)


def their_ids(path, **options):
    return sorted(row[0] for row in their_rows(path, "SELECT id FROM t", **options))


def they_append(path, numbers, **options):
    rows = pa.table({"id": pa.array(numbers, pa.int64())})
    deltalake.write_deltalake(path, rows, mode="append", **options)


def tuples(table):
    return [tuple(row.values()) for row in table.to_pylist(maps_as_pydicts="strict")]


def commit_file(path, version):
    return path / "_delta_log" / f"{version:020}.json"


def actions(path, version, kind):
    lines = map(json.loads, commit_file(path, version).read_text().rstrip("\n").split("\n"))
    return [line[kind] for line in lines if kind in line]


def latest(path):
    return max(int(file.name[:20]) for file in (path / "_delta_log").glob("0*.json"))


def drop_commits(path, below):
    for version in range(below):
        commit_file(path, version).unlink(missing_ok=True)


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def column(name, type_name="long", nullable=True, **metadata):
    return {"name": name, "type": type_name, "nullable": nullable, "metadata": metadata}


def metadata(columns=None, partitions=(), properties=None):
    schema = {"type": "struct", "fields": columns or [column("id")]}
    return {
        "metaData": {
            "id": str(uuid.uuid4()),
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(schema),
            "partitionColumns": list(partitions),
            "configuration": properties or {},
        }
    }


def protocol(reader=(), writer=()):
    """Of the lowest versions that can list these features."""
    action = {"minReaderVersion": 1, "minWriterVersion": 2}
    if reader:
        action |= {"minReaderVersion": 3, "readerFeatures": list(reader)}
    if reader or writer:
        action |= {"minWriterVersion": 7, "writerFeatures": [*reader, *writer]}
    return {"protocol": action}


def commit(path, version, *lines):
    commit_file(path, version).parent.mkdir(parents=True, exist_ok=True)
    commit_file(path, version).write_text("".join(json.dumps(line) + "\n" for line in lines))


def add(path, columns, stats=None, row_group_size=None, **members):
    """Write a data file from a dict of columns, or from bare ids, and return its action."""
    file = path / f"{uuid.uuid4()}.parquet"
    path.mkdir(parents=True, exist_ok=True)
    table = pa.table(columns if isinstance(columns, dict) else {"id": list(columns)})
    pq.write_table(table, file, row_group_size=row_group_size)
    action = {"path": file.name, "size": file.stat().st_size, "partitionValues": {}}
    if stats:
        action["stats"] = json.dumps(stats)
    return {"add": action | {"modificationTime": 1, "dataChange": True} | members}


def bitmap(rows):
    """A deletion vector of ascending row numbers below 65,536."""
    header = struct.pack("<IQIIIHHI", 1681511377, 1, 0, 12346, 1, 0, len(rows) - 1, 16)
    return header + struct.pack(f"<{len(rows)}H", *rows)


def inline_vector(rows):
    digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    data = bitmap(rows)
    words = struct.iter_unpack(">I", data + bytes(-len(data) % 4))
    text = "".join(
        digits[word // 85**power % 85] for (word,) in words for power in range(4, -1, -1)
    )
    return {
        "storageType": "i",
        "pathOrInlineDv": text,
        "sizeInBytes": len(data),
        "cardinality": len(rows),
    }
