"""A sample of each transform: how a release saves its expansion, and what that must give.

Released files were made from these cases, so add to them, and leave their inputs as they are.
"""

import contextlib
import dataclasses
import json
import os
import sqlite3
import tempfile
import typing
import unittest.mock
from collections.abc import Callable
from pathlib import Path

import apache_beam as beam
import deltalake
import fastavro
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet
import pytest

import tiebeam
from compatibility import RELEASES
from support import cli, serve, typed_rows

ROWS = [(1, "pen", 10), (2, "ink", 2), (3, "pen", 1)]
NAMES = ("id", "item", "qty")
ORDERS = "id BIGINT, item STRING, qty BIGINT"
POSITIONS = (
    "source STRING NOT NULL, `partition` BIGINT NOT NULL, first BIGINT, next BIGINT NOT NULL, "
    "latest_ms BIGINT NOT NULL, watermark_ms BIGINT NOT NULL, done_offset BIGINT NOT NULL, "
    "done_ms BIGINT NOT NULL"
)
_HINTS = {"BIGINT": int, "STRING": str, "BYTES": bytes, "ARRAY<BIGINT>": list[typing.Optional[int]]}

# A saved file holds these in place of a site's name and broker. Each is as long as what it stands
# for, so that no size in the file changes.
_ANY_NAME = "tiebeam-sample-########"
_ANY_BROKER = "127.0.0.1:00009"


@dataclasses.dataclass(frozen=True)
class Site:
    """Where a sample's files, database and topic are. The topic has the folder's name."""

    folder: Path
    broker: str

    def fill(self, argument):
        return argument.format(folder=self.folder, topic=self.folder.name, broker=self.broker)

    def _swap(self, saved, old, new):
        for before, after in zip(old, new, strict=True):
            assert len(before) == len(after)
            saved = saved.replace(before.encode(), after.encode())
        return saved

    def leave(self, saved):
        return self._swap(saved, (self.folder.name, self.broker), (_ANY_NAME, _ANY_BROKER))

    def enter(self, saved):
        return self._swap(saved, (_ANY_NAME, _ANY_BROKER), (self.folder.name, self.broker))


@contextlib.contextmanager
def new_site(broker=_ANY_BROKER):
    """Holds ROWS in every format. Workers must start within it, to see its variables."""
    with tempfile.TemporaryDirectory(prefix=_ANY_NAME.rstrip("#"), dir="/tmp") as name:
        folder = Path(name)
        records = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
        table = pa.Table.from_pylist(records)
        pyarrow.csv.write_csv(table, folder / "orders.csv")
        pyarrow.parquet.write_table(table, folder / "orders.parquet")
        (folder / "orders.json").write_text("\n".join(map(json.dumps, records)))
        (folder / "orders.txt").write_text("pen\nink\n")
        types = zip(NAMES, ("long", "string", "long"), strict=True)
        fields = [{"name": field, "type": kind} for field, kind in types]
        with (folder / "orders.avro").open("wb") as file:
            fastavro.writer(file, {"type": "record", "name": "order", "fields": fields}, records)
        for part in (table[:1], table[1:]):
            deltalake.write_deltalake(folder / "orders.delta", part, mode="append")
        (folder / "orders.delta/stray.parquet").touch()
        os.utime(folder / "orders.delta/stray.parquet", (1, 1))
        with contextlib.closing(sqlite3.connect(folder / "shop.db")) as database, database:
            database.execute("CREATE TABLE orders (id INTEGER, item TEXT, qty INTEGER)")
            database.executemany("INSERT INTO orders VALUES (?, ?, ?)", ROWS)
        secrets = {"SAMPLE_URL": f"sqlite:///{folder}/shop.db", "SAMPLE_GROUP": folder.name}
        with unittest.mock.patch.dict(os.environ, secrets):
            yield Site(folder, broker)


@dataclasses.dataclass(frozen=True)
class Sample:
    options: list[str]
    expected: list
    # From each tag to its schema and rows. With no schema, they are strings.
    inputs: dict = dataclasses.field(default_factory=dict)
    # What to compare, given the site and the output's rows.
    observe: Callable = lambda _site, rows: rows

    def _input_flags(self):
        for tag, (schema, _) in self.inputs.items():
            yield f"--input={tag}={schema}" if schema else f"--input-type={tag}=STRING NOT NULL"

    def save(self, name, site):
        """The expansion's bytes, which fit any site."""
        words = [*map(site.fill, self.options), *self._input_flags(), "--format=pb"]
        return site.leave(cli("expand", name, *words, text=False).stdout)

    def apply(self, pipeline, transform, site):
        def collection(schema, rows):
            def fill(value):
                return site.fill(value) if isinstance(value, str) else value

            if not schema:
                return pipeline | beam.Create(map(fill, rows))
            hints = {}
            for field, kind, *required in map(str.split, schema.split(",")):
                hints[field.strip("`")] = _HINTS[kind] if required else _HINTS[kind] | None
            return typed_rows(pipeline, hints, [tuple(map(fill, row)) for row in rows])

        inputs = {tag: collection(*each) for tag, each in self.inputs.items()}
        return (inputs.get("input") or inputs or pipeline) | transform


def _tuples(records):
    return [tuple(record.values()) for record in records]


def _read_avro(path):
    with path.open("rb") as file:
        return _tuples(fastavro.reader(file))


def _with_arrow(read):
    return lambda path: _tuples(read(path).to_pylist())


def _reader(suffix, *options):
    return Sample([f"path={{folder}}/orders.{suffix}", *options], ROWS)


def _writer(read, *options, schema=ORDERS, rows=ROWS):
    def observe(site, _):
        return [row for path in site.folder.glob("out/part*") for row in read(path)]

    return Sample(["path={folder}/out/part", *options], rows, {"input": (schema, rows)}, observe)


def _delta_rows(path):
    return _tuples(pyarrow.parquet.read_table(deltalake.DeltaTable(path).file_uris()).to_pylist())


def _delta_state(site, _):
    table = site.folder / "orders.delta"
    return [(len(deltalake.DeltaTable(table).file_uris()), sorted(_delta_rows(table)))]


def _copied_rows(site, _):
    with contextlib.closing(sqlite3.connect(site.folder / "shop.db")) as database:
        return database.execute("SELECT * FROM copy").fetchall()


def _ipc_stream(rows):
    table, sink = pa.table([*map(list, zip(*rows, strict=True))], NAMES), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write(table)
    return sink.getvalue().to_pybytes()


def _batches_rows(_site, batches):
    tables = (pa.ipc.open_stream(stream).read_all() for (stream,) in batches)
    return [row for table in tables for row in _tuples(table.to_pylist())]


def _first_fields(_site, rows):
    return [row[0] for row in rows]


_ORDERS_IN = {"input": (ORDERS, ROWS)}
_TABLE = "path={folder}/orders.delta"
_BROKER = "bootstrap_servers={broker}"

# These need a broker, whose topic holds ROWS as JSON.
KAFKA_SAMPLES = {
    "commit_kafka_offsets": Sample(
        [_BROKER, "consumer_config=group.id=env:SAMPLE_GROUP"],
        [(0, 3)],
        {
            "positions": (POSITIONS, [("{topic}", 0, None, 3, 0, 0, 0, 0)]),
            "written": (ORDERS, ROWS),
        },
        lambda _site, rows: [row[1:] for row in rows],
    ),
    "read_kafka": Sample(
        [_BROKER, "topics={topic}", "format=json", f"schema={ORDERS}", "ending_offsets=latest"],
        ROWS,
    ),
    "write_kafka": Sample(
        [_BROKER, "topic={topic}", "format=json"],
        [len(ROWS)],
        _ORDERS_IN,
        lambda _site, rows: [sum(row[-1] for row in rows)],
    ),
}

SAMPLES = KAFKA_SAMPLES | {
    "aggregate": Sample(
        ["group_by=item", "fields=sum(cost) AS total"],
        [("ink", 24), ("pen", 33)],
        {"input": ("item STRING, cost BIGINT", [("pen", 30), ("ink", 24), ("pen", 3)])},
    ),
    "delta_compact": Sample([_TABLE], [(1, ROWS)], observe=_delta_state),
    "delta_detail": Sample([_TABLE], ["delta"], observe=_first_fields),
    "delta_history": Sample([_TABLE], [0, 1], observe=_first_fields),
    "delta_vacuum": Sample(
        [_TABLE], ["stray.parquet"], observe=lambda _, rows: [Path(row[0]).name for row in rows]
    ),
    "distinct": Sample([], ROWS, {"input": (ORDERS, ROWS + ROWS[1:])}),
    "explode": Sample(
        ["fields=sizes"],
        [(1, 5), (1, 7)],
        {"input": ("id BIGINT, sizes ARRAY<BIGINT>", [(1, [5, 7]), (2, [])])},
    ),
    "filter": Sample(["keep=qty > 1"], ROWS[:2], _ORDERS_IN),
    "from_arrow": Sample(
        [f"schema={ORDERS}"], ROWS, {"input": ("batch BYTES", [(_ipc_stream(ROWS),)])}
    ),
    "to_arrow": Sample([], ROWS, _ORDERS_IN, _batches_rows),
    "generate_sequence": Sample(["start=2", "end=5"], [(2,), (3,), (4,)]),
    "union": Sample(
        [],
        [*ROWS, (4, None, 5)],
        {"old": (ORDERS, ROWS), "new": ("qty BIGINT, ID BIGINT", [(5, 4)])},
    ),
    "join": Sample(
        ["on=item"],
        [("pen", 1, 10, 3), ("pen", 3, 1, 3)],
        {"left": (ORDERS, ROWS), "right": ("item STRING, price BIGINT", [("pen", 3), ("pad", 8)])},
    ),
    "query": Sample(
        [
            "sql=SELECT item, count(*) AS n FROM orders WHERE item = $item GROUP BY item",
            "parameters=item=pen",
        ],
        [("pen", 2)],
        {"orders": (ORDERS, ROWS)},
    ),
    "read_avro": _reader("avro"),
    "read_csv": Sample([f"schema={ORDERS}"], ROWS, {"input": (None, ["{folder}/orders.csv"])}),
    "read_delta": _reader("delta"),
    "read_files": _reader("parquet", "format=parquet"),
    "read_json": _reader("json"),
    "read_parquet": _reader("parquet"),
    "read_sql": Sample(["url=env:SAMPLE_URL", "table=orders"], ROWS),
    "read_text": Sample(["path={folder}/orders.txt"], [("ink",), ("pen",)]),
    "select": Sample(
        ["fields=item", "fields=qty * price AS cost"],
        [("pen", 30)],
        {"input": ("item STRING, id BIGINT, qty BIGINT, price BIGINT", [("pen", 1, 10, 3)])},
    ),
    "write_avro": _writer(_read_avro),
    "write_csv": _writer(_with_arrow(pyarrow.csv.read_csv)),
    "write_delta": Sample(
        ["path={folder}/out"], ROWS, _ORDERS_IN, lambda site, _: _delta_rows(site.folder / "out")
    ),
    "write_files": _writer(_with_arrow(pyarrow.parquet.read_table), "format=parquet"),
    "write_json": _writer(_with_arrow(pyarrow.json.read_json)),
    "write_parquet": _writer(_with_arrow(pyarrow.parquet.read_table)),
    "write_sql": Sample(
        ["url=env:SAMPLE_URL", "table=copy", "mode=create"], ROWS, _ORDERS_IN, _copied_rows
    ),
    "write_text": _writer(lambda path: path.read_text().split(), schema=None, rows=["ink", "pen"]),
}


def save(name):
    with new_site() as site:
        return SAMPLES[name].save(name, site)


def write_expansions(folder):
    folder.mkdir()
    for name in SAMPLES:
        (folder / f"{name}.pb").write_bytes(save(name))


def run(name, saved, runner, site, upgrades):
    """What the saved bytes give, to compare with the sample's `expected`."""
    sample, file = SAMPLES[name], site.folder / f"{name}.pb"
    file.write_bytes(site.enter(saved))
    if upgrades:
        cli("upgrade", file)
    with contextlib.ExitStack() as stack:
        # The shared service started before the site's variables were set.
        needs_variables = any("env:" in option for option in sample.options)
        service = stack.enter_context(serve()).address if needs_variables else None
        transform = tiebeam.Precompiled(file, environment=service)
        rows = runner.run(lambda pipeline: sample.apply(pipeline, transform, site)).rows
    return sorted(sample.observe(site, rows))


def cases(names):
    """Today's expansion of each once, and each released one both as saved and upgraded."""
    for name in names:
        yield pytest.param(name, None, True, id=f"{name}-today")
        for release in RELEASES:
            if (file := release / "expansions" / f"{name}.pb").exists():
                yield pytest.param(name, file, False, id=f"{name}-{release.name}")
                yield pytest.param(name, file, True, id=f"{name}-{release.name}-upgraded")


def check(name, file, upgrades, runner, site):
    """It gives the right answer. Until it is upgraded, it may instead fail and say so."""
    saved = file.read_bytes() if file else save(name)
    try:
        found = run(name, saved, runner, site, upgrades)
    except RuntimeError as error:
        if upgrades or "`tiebeam upgrade`" not in str(error):
            raise
    else:
        assert found == SAMPLES[name].expected, found
