"""Connects each reader's `positions_output` to the writers that its rows reach.

The service sees one transform at a time, so only the shim knows that a job overwrites the table
that it read, or which Kafka records a window was made from.
"""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from tiebeam.catalog import Entry

_TAG = "tiebeam_positions"
_MARK = "_tiebeam_read"


@dataclass(eq=False)
class Read:
    """One application of a reader."""

    name: str
    label: str
    options: Mapping[str, Any]
    positions: Any
    outputs: list[Any]

    @property
    def is_stream(self) -> bool:
        return not self.positions.is_bounded

    @property
    def commits_offsets(self) -> bool:
        return self.options.get("commit_offsets") is True


def sources_of(step: Any) -> Iterator[Any]:
    """The PCollections that an AppliedPTransform reads, side inputs included."""
    yield from step.inputs
    yield from (side.pvalue for side in step.side_inputs)


def _reads_before(rows: Any) -> list[Read]:
    found: dict[Read, None] = {}
    seen, waiting = {id(rows)}, [rows]
    while waiting:
        collection = waiting.pop()
        if read := getattr(collection, _MARK, None):
            found[read] = None
        elif collection.producer:
            sources = [each for each in sources_of(collection.producer) if id(each) not in seen]
            seen.update(map(id, sources))
            waiting += sources
    return sorted(found, key=lambda read: read.label)


def _current_label(pipeline: Any) -> str:
    return str(pipeline.transforms_stack[-1].full_label)


def _make_commit_id(reads: list[Read], label: str) -> str:
    """The same in each run of a job. streams/contents.h says what the prefixes mean."""
    if all(
        read.commits_offsets and read.options.get("starting_offsets") == "committed"
        for read in reads
    ):
        kind, sources = "group", [read.options["consumer_config"]["group.id"] for read in reads]
    else:
        kind, sources = "job", []
    for read in reads:
        topics = read.options.get("topics") or read.options["topic_pattern"]
        sources += [topics] if isinstance(topics, str) else topics
    digest = hashlib.sha256("\0".join([label, *sorted(map(str, sources))]).encode()).hexdigest()
    return f"tiebeam:{kind}:{digest[:24]}"


def connect_writer(entry: Entry, inputs: Any, options: dict[str, object]) -> Any:
    """The inputs for a writer, with any positions that it needs. May add a `commit_id`."""
    rows = inputs["input"] if isinstance(inputs, dict) and set(inputs) == {"input"} else inputs
    if "positions" not in entry.optional_inputs or not isinstance(rows, beam.PCollection):
        return inputs
    reads = _reads_before(rows)
    if entry.name == "write_delta" and options.get("mode") == "overwrite":
        reads = [read for read in reads if read.name == "read_delta"]
    else:
        # A batch may have a stream as a side input, and a stream a batch.
        reads = [read for read in reads if read.is_stream != rows.is_bounded]
        reads = [read for read in reads if read.is_stream or read.commits_offsets]
        if reads and options.get("commit_id") is None:
            options["commit_id"] = _make_commit_id(reads, _current_label(rows.pipeline))
    if not reads:
        return inputs
    positions = [read.positions for read in reads]
    merged = positions[0] if len(reads) == 1 else positions | "Positions" >> beam.Flatten()
    return {"input": rows, "positions": merged}


def ask_for_positions(entry: Entry, options: dict[str, object]) -> None:
    """Changes a reader's options, if some writer may come to need its positions."""
    if not any(option.name == "positions_output" for option in entry.options):
        return
    commits_offsets = options.get("commit_offsets") is True
    if commits_offsets:
        options["commit_offsets"] = False
    # A bounded read of Kafka that gives positions cannot be split.
    if commits_offsets or options.get("ending_offsets") is None:
        options["positions_output"] = options.get("positions_output") or _TAG


def keep_positions(
    entry: Entry, given: Mapping[str, object], sent: Mapping[str, object], outputs: Any
) -> tuple[Any, Read | None]:
    """Takes the positions that the caller did not ask for out of a reader's outputs."""
    if not (tag := sent.get("positions_output")):
        return outputs, None
    positions = outputs[tag]
    others = {name: output for name, output in outputs.items() if name != tag}
    label = _current_label(positions.pipeline)
    read = Read(entry.name, label, given, positions, list(others.values()))
    for output in read.outputs:
        setattr(output, _MARK, read)
    if given.get("positions_output"):
        return outputs, read
    return others["output"] if len(others) == 1 else others, read
