"""Describes a whole job as the stages that a runner fuses, and the exchanges between them."""

import graphlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import apache_beam as beam
from apache_beam.portability import common_urns
from apache_beam.portability.api import beam_runner_api_pb2

from tiebeam.optimize import DOFN_URN, optimize_copy, par_do_of

_EXCHANGES = {
    common_urns.primitives.GROUP_BY_KEY.urn: "group",
    common_urns.composites.COMBINE_PER_KEY.urn: "combine",
    common_urns.composites.RESHUFFLE.urn: "reshuffle",
}
_FLATTEN = common_urns.primitives.FLATTEN.urn
_IMPULSE = common_urns.primitives.IMPULSE.urn
# What an Expand call adds to the name of each of its steps.
_EXTERNAL_SCOPE = re.compile(r"/(\w+)/\1\(external_\d+\)")


@dataclass(eq=False)
class _Part:
    """A stage, or an exchange."""

    title: str
    environment: str | None  # None for an exchange.
    sources: list["_Part"]
    side_sources: list["_Part"] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)

    def waits_for(self, other: "_Part") -> bool:
        seen, pending = {self}, [self]
        while pending:
            part = pending.pop()
            fresh = {*part.sources, *part.side_sources} - seen
            seen |= fresh
            pending += fresh
        return other in seen


def _leaves(components: Any, ids: list[str]) -> Iterator[Any]:
    pending = ids[::-1]
    while pending:
        step = components.transforms[pending.pop()]
        if step.subtransforms and step.spec.urn not in _EXCHANGES:
            pending += list(step.subtransforms)[::-1]
        elif step.spec.urn:
            yield step


def _in_order(steps: list[Any]) -> list[Any]:
    """Each after those that it reads, and otherwise as the program applied them."""
    makers = {made: place for place, step in enumerate(steps) for made in step.outputs.values()}
    placed: dict[int, None] = {}
    pending = list(range(len(steps)))[::-1]
    while pending:
        needs = {makers[read] for read in steps[pending[-1]].inputs.values() if read in makers}
        if absent := sorted(needs - placed.keys() - {pending[-1]}, reverse=True):
            pending += absent
        else:
            placed.setdefault(pending.pop())
    return [steps[place] for place in placed]


def _place(step: Any, sources: list[_Part], side_sources: list[_Part], title: str) -> _Part:
    if kind := _EXCHANGES.get(step.spec.urn):
        return _Part(f"{kind} exchange", None, sources, steps=[step.unique_name])
    fuses = (
        len(sources) == 1
        and sources[0].environment == step.environment_id
        and not any(side.waits_for(sources[0]) for side in side_sources)
    )
    stage = sources[0] if fuses else _Part(title, step.environment_id, sources)
    stage.side_sources += side_sources
    stage.steps.append(step.unique_name)
    return stage


def _cut(proto: beam_runner_api_pb2.Pipeline) -> list[_Part]:
    steps = _in_order(list(_leaves(proto.components, list(proto.root_transform_ids))))
    ours = {step.environment_id for step in steps if par_do_of(step).do_fn.urn == DOFN_URN}
    makers: dict[str, list[_Part]] = {}
    parts: dict[_Part, None] = {}
    for step in steps:
        side_tags = par_do_of(step).side_inputs
        sources: list[_Part] = []
        side_sources: list[_Part] = []
        for tag, read in sorted(step.inputs.items()):
            (side_sources if tag in side_tags else sources).extend(makers.get(read, ()))
        sources = list(dict.fromkeys(sources))
        if step.spec.urn not in (_FLATTEN, _IMPULSE):
            title = "Tiebeam stage" if step.environment_id in ours else "stage"
            sources = [_place(step, sources, side_sources, title)]
            parts.setdefault(sources[0])
        makers.update(dict.fromkeys(step.outputs.values(), sources))
    needs = {part: [*part.sources, *part.side_sources] for part in parts}
    return list(graphlib.TopologicalSorter(needs).static_order())


def explain(pipeline: beam.Pipeline) -> str:
    """The job's stages and exchanges, as it would be submitted now. Nothing is run or changed.

    A stage's steps are those that can fuse. A runner may cut one further.
    """
    # Past the instance's hooks, which take a pipeline that is serialised to be complete.
    proto = type(pipeline).to_runner_api(pipeline)
    optimize_copy(pipeline, proto.components)
    numbers = {part: place + 1 for place, part in enumerate(_cut(proto))}

    def listed(word: str, parts: list[_Part]) -> str:
        found = sorted({numbers[part] for part in parts})
        return f"{word} {', '.join(map(str, found))}" if found else ""

    lines = []
    for part, number in numbers.items():
        reads = listed(" from", part.sources) + listed("; side input from", part.side_sources)
        lines.append(f"{number}. {part.title}{reads}")
        lines += [f"     {_EXTERNAL_SCOPE.sub('', step)}" for step in part.steps]
    exchanges = sum(part.environment is None for part in numbers)
    stages = len(numbers) - exchanges
    total = f"{stages} stage{'s' * (stages != 1)}, {exchanges} exchange{'s' * (exchanges != 1)}"
    return "\n".join([*lines, total])
