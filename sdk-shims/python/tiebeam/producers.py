"""Looks back from a PCollection to the Python steps that make it."""

from typing import Any

import apache_beam as beam


def producers(pcollection: Any) -> list[Any]:
    """The step that makes it, and the composites that return it, outermost first."""
    steps: list[Any] = []
    step = pcollection.producer
    while step and any(output is pcollection for output in step.outputs.values()):
        steps.append(step)
        step = step.parent
    return steps[::-1]


def maker(transform: Any) -> str:
    """Map, Filter and their like are functions, which each wrap the user's in a lambda."""
    wrapper = getattr(getattr(transform, "fn", None), "_fn", None)
    is_beams = getattr(wrapper, "__module__", None) == beam.Map.__module__
    return str(getattr(wrapper, "__qualname__", "")).partition(".")[0] if is_beams else ""
