"""Building and running pipelines, and bringing their results back to the test."""

import dataclasses
import pickle
import tempfile
import types
import typing
import uuid
from pathlib import Path

import apache_beam as beam
from apache_beam.metrics import MetricsFilter
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.portability.portable_runner import PortableRunner
from apache_beam.typehints.schemas import named_fields_to_schema, named_tuple_from_schema

from support.python_pool import python_pool_address


def _as_beam_reads_it(hint):
    """Beam takes `int | None` for Any, and understands only `Optional[int]`."""
    is_union = isinstance(hint, types.UnionType)
    return typing.Union[typing.get_args(hint)] if is_union else hint  # noqa: UP007


def typed_rows(pipeline, fields, rows, label=None):
    """A PCollection with a schema. `fields` maps names to Python types; `rows` holds tuples."""
    hints = [(name, _as_beam_reads_it(hint)) for name, hint in fields.items()]
    row_type = named_tuple_from_schema(named_fields_to_schema(hints))
    label = label or f"Rows{len(pipeline.applied_labels)}"
    create = beam.Create([row_type(*row) for row in rows], reshuffle=False)
    return pipeline | label >> create.with_output_types(row_type)


def _plain(value):
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value


class _Save(beam.DoFn):
    """Writes each finished bundle to a file, which works wherever the Python worker runs."""

    def __init__(self, folder):
        self.folder = folder

    def start_bundle(self):
        self.elements = []

    def process(self, element):
        is_row = hasattr(element, "_fields")
        self.elements.append(tuple(map(_plain, element)) if is_row else element)

    def finish_bundle(self):
        (self.folder / uuid.uuid4().hex).write_bytes(pickle.dumps(self.elements))


def _load(folder):
    return [element for file in folder.iterdir() for element in pickle.loads(file.read_bytes())]


@dataclasses.dataclass
class Outcome:
    """A finished job. Rows are tuples, and rows nested in them are dicts."""

    rows: list | dict
    result: object

    def _metrics(self, kind, name, namespace):
        wanted = MetricsFilter().with_namespace(namespace).with_name(name)
        return [metric.result for metric in self.result.metrics().query(wanted)[kind]]

    def counter(self, name, namespace="tiebeam"):
        """The total over all steps."""
        return sum(self._metrics("counters", name, namespace))

    def distributions(self, name, namespace="tiebeam"):
        """One for each step that reported it, with count, sum, min, max and mean."""
        return self._metrics("distributions", name, namespace)


@dataclasses.dataclass
class Runner:
    """FnApiRunner in this process, or the job server of another runner."""

    name: str = "fnapi"
    endpoint: str | None = None

    def pipeline(self, **options):
        """A new pipeline. The keywords are Beam's pipeline options."""
        # Not at the top, since a stock Python worker loads this module too.
        import tiebeam.patches  # noqa: F401

        if self.endpoint is None:
            return beam.Pipeline(FnApiRunner(), PipelineOptions([], **options))
        portable = {
            "job_endpoint": self.endpoint,
            "environment_type": "EXTERNAL",
            "environment_config": python_pool_address(),
        }
        return beam.Pipeline(PortableRunner(), PipelineOptions([], **portable | options))

    def run(self, build, **options):
        """Run the pipeline that `build(pipeline)` makes, and collect what it returns.

        That may be a PCollection, a dict of them (`rows` is then a dict too), or None.
        """
        pipeline = self.pipeline(**options)
        built = build(pipeline)
        outputs = built if isinstance(built, dict) else {} if built is None else {"rows": built}
        with tempfile.TemporaryDirectory() as root:
            folders = {tag: Path(tempfile.mkdtemp(dir=root)) for tag in outputs}
            for tag, pcollection in outputs.items():
                pcollection | f"Save {tag}" >> beam.ParDo(_Save(folders[tag]))
            result = pipeline.run()
            result.wait_until_finish()
            rows = {tag: _load(folder) for tag, folder in folders.items()}
        return Outcome(rows if isinstance(built, dict) else rows.get("rows", []), result)
