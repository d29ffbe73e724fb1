"""Numbers the second and later of the package's transforms that would have one label."""

import functools
import itertools
from typing import Any

import apache_beam as beam


class SelfLabelled(beam.PTransform):
    """Left without a label, it is `Select`, then `Select_2`: the same in each run of a program."""


def _free_label(pipeline: Any, label: str) -> str:
    # In a notebook, Beam's own record has a cell's number before each label.
    given = vars(pipeline).setdefault("_tiebeam_labels", set())
    scope = pipeline._current_transform().full_label
    for count in itertools.count(1):
        numbered = f"{label}_{count}" if count > 1 else label
        path = f"{scope}/{numbered}".lstrip("/")
        if path not in given and path not in pipeline.applied_labels:
            break
    given.add(path)
    return numbered


def apply() -> None:
    apply_transform = beam.Pipeline.apply

    @functools.wraps(apply_transform)
    def apply_labelled(
        pipeline: Any, transform: Any, pvalueish: Any = None, label: Any = None
    ) -> Any:
        # Beam sets a label that it is given on the transform, and then comes here again.
        if not isinstance(transform, SelfLabelled) or "_tiebeam_applying" in vars(transform):
            return apply_transform(pipeline, transform, pvalueish, label)
        if not label and transform.label == transform.default_label():
            label = _free_label(pipeline, transform.label)
        transform._tiebeam_applying = True
        try:
            return apply_transform(pipeline, transform, pvalueish, label)
        finally:
            del transform._tiebeam_applying

    beam.Pipeline.apply = apply_labelled
