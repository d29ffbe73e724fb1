"""`commit_offsets`: ends a finished pipeline with a commit that waits for all that a read feeds."""

import inspect
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any

import apache_beam as beam
from apache_beam.io.filebasedsink import FileBasedSink
from apache_beam.transforms import trigger, userstate, window
from apache_beam.transforms.external import ExternalTransform

from tiebeam.errors import TiebeamError
from tiebeam.positions import Read, sources_of
from tiebeam.rows.batch_fn import BatchFn

_CLIENT_OPTIONS = ("bootstrap_servers", "consumer_config", "timeout_seconds", "max_outage_seconds")
_WRITTEN_TAGS = ("written", *(f"written_{number}" for number in range(2, 9)))
_LABEL = "CommitOffsets("


def _primitives(step: Any) -> Iterator[Any]:
    """Leaves out the commits: each read's waits for the writers, and not for another's."""
    for part in step.parts:
        if not part.full_label.startswith(_LABEL):
            yield from _primitives(part) if part.parts else [part]


def _outputs(step: Any) -> list[Any]:
    return [output for output in step.outputs.values() if output.producer is step]


def _is_global(collection: Any) -> bool:
    return isinstance(collection.windowing.windowfn, window.GlobalWindows)


def _names_timestamps(code: CodeType) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return "TimestampedValue" in code.co_names or any(map(_names_timestamps, inner))


def _sets_timestamps(function: Any, depth: int = 3) -> bool:
    """Beam's `Map` and its like keep the user's function in a closure."""
    function = getattr(function, "__func__", function)
    if not inspect.isfunction(function) or depth == 0:
        return False
    wrapped = inspect.getclosurevars(function).nonlocals.values()
    # Reshuffle and Reify give each element the timestamp that it had.
    is_harmless = function.__globals__.get("__name__") == "apache_beam.transforms.util"
    return (_names_timestamps(function.__code__) and not is_harmless) or any(
        _sets_timestamps(each, depth - 1) for each in wrapped
    )


def _replaces_files(writer: Any) -> bool:
    options = getattr(writer, "_options", None)
    is_beams = isinstance(getattr(writer, "sink", None), FileBasedSink)
    return is_beams or (isinstance(options, dict) and bool(options.get("overwrite")))


def _watermark_of(end: Any, label: str) -> Any:
    # A lambda is pickled whole, so the workers need not have this package.
    return end | label >> beam.FlatMap(lambda _: ()).with_output_types(bytes)


def _merge(ends: list[Any], label: str) -> Any:
    parts = [
        _watermark_of(end, f"{label} {number}")
        | f"{label} {number} in no window" >> beam.WindowInto(window.GlobalWindows())
        for number, end in enumerate(ends)
    ]
    return parts | label >> beam.Flatten()


class OffsetCommit:
    """Call it when the pipeline is whole. Calling it again checks that nothing was added since."""

    def __init__(self, read: Read, make_commit: Callable[..., Any]) -> None:
        if "group.id" not in (read.options.get("consumer_config") or {}):
            raise TiebeamError(
                "read_kafka: committed offsets need a 'group.id' in 'consumer_config'"
            )
        self._read = read
        self._commit = make_commit(**{name: read.options.get(name) for name in _CLIENT_OPTIONS})
        self._step_count: int | None = None

    def __call__(self) -> None:
        if self._step_count is None:
            self._add(self._steps_after_read())
            self._step_count = len(self._steps_after_read())
        elif self._step_count != len(self._steps_after_read()):
            raise self._refusal("steps were added after the pipeline was first run or serialised")

    def _refusal(self, cause: str) -> TiebeamError:
        return TiebeamError(f"{self._read.label}: `commit_offsets` could lose rows, since {cause}")

    def _steps_after_read(self) -> list[Any]:
        # Beam keeps steps in the order in which they were applied, so producers come first.
        reached, steps = set(map(id, self._read.outputs)), []
        for step in _primitives(self._read.positions.pipeline.transforms_stack[0]):
            if any(id(source) in reached for source in sources_of(step)):
                steps.append(step)
                reached.update(map(id, _outputs(step)))
        return steps

    def _find_windowed(self, steps: list[Any]) -> Any:
        """A collection in the stream's one kind of windows, or None if it has none."""
        found = None
        for step in steps:
            if isinstance(step.transform, beam.WindowInto):
                windowing, [output] = step.transform.windowing, _outputs(step)
                is_default = isinstance(windowing.triggerfn, trigger.DefaultTrigger)
                if not is_default or windowing.allowed_lateness > 0:
                    raise self._refusal(f"'{step.full_label}' has a trigger or allowed lateness")
                if _is_global(output):
                    continue
                if not isinstance(windowing.windowfn, window.FixedWindows):
                    raise self._refusal(f"the windows of '{step.full_label}' are not fixed")
                if found is not None and found.windowing.windowfn != windowing.windowfn:
                    raise self._refusal(f"'{step.full_label}' changes the size of the windows")
                found = output
            elif isinstance(step.transform, beam.ParDo):
                self._check_function(step)
        return found

    def _check_function(self, step: Any) -> None:
        dofn = step.transform.dofn
        if userstate.is_stateful_dofn(dofn) and _is_global(step.inputs[0]):
            raise self._refusal(f"'{step.full_label}' keeps state that no window ends")
        if _sets_timestamps(dofn.process):
            raise self._refusal(f"'{step.full_label}' changes the rows' timestamps")
        if isinstance(dofn, BatchFn) and dofn.may_set_timestamps:
            raise self._refusal(f"`timestamp_field` lets '{step.full_label}' change timestamps")

    def _find_ends(self, steps: list[Any]) -> list[Any]:
        # A composite that only returns its input looks like a step.
        consumed = {id(source) for step in steps if _outputs(step) for source in step.inputs}
        made = list(self._read.outputs)
        for step in steps:
            if isinstance(step.transform, ExternalTransform) and not step.outputs:
                raise self._refusal(f"'{step.full_label}' has no output to wait for")
            if self._read.is_stream and _replaces_files(step.parent.transform):
                label = step.parent.full_label
                raise self._refusal(f"'{label}' would overwrite a window with late rows")
            made += _outputs(step)
        ends = [collection for collection in made if id(collection) not in consumed]
        windowed = self._find_windowed(steps) if self._read.is_stream else None
        if windowed is not None and all(map(_is_global, ends)):
            ends.append(windowed)
        # The commit learns the windows from its inputs, so one that has them must not be merged.
        return sorted(ends, key=_is_global)

    def _add(self, steps: list[Any]) -> None:
        inputs = {"positions": self._read.positions}
        label = f"{_LABEL}{self._read.label})"
        ends, last = self._find_ends(steps), len(_WRITTEN_TAGS) - 1
        if len(ends) > len(_WRITTEN_TAGS):
            ends[last:] = [_merge(ends[last:], f"{label} others")]
        for tag, end in zip(_WRITTEN_TAGS, ends, strict=False):
            # What Python made may be pickled, and only its watermark is wanted.
            is_portable = isinstance(end.producer.transform, ExternalTransform)
            inputs[tag] = end if is_portable else _watermark_of(end, f"{label} {tag}")
        inputs | label >> self._commit
