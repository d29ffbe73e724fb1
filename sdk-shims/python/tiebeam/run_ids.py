"""Gives each batch write an id as its job is submitted, so that a restart repeats no commit."""

import uuid
from typing import Any

from apache_beam.runners.portability.portable_runner import PortableRunner

_PLACEHOLDER = b"@@@@@@@@@TIEBEAM_RUN_ID@@@@@@@@@"  # As in registry/streams/run_id.c.


def name_runs(pipeline: Any) -> None:
    """Call it once for a pipeline."""
    run, to_runner_api = pipeline.run, pipeline.to_runner_api
    is_submitting = False

    def submit(*args: Any, **kwargs: Any) -> Any:
        nonlocal is_submitting
        # A graph that is saved, in a jar or otherwise, may be run many times.
        options = pipeline.options.get_all_options(drop_default=True)
        is_submitting = isinstance(pipeline.runner, PortableRunner) and not options.get(
            "output_executable_path"
        )
        try:
            return run(*args, **kwargs)
        finally:
            is_submitting = False

    def serialise(*args: Any, **kwargs: Any) -> Any:
        result = to_runner_api(*args, **kwargs)
        proto = result[0] if isinstance(result, tuple) else result
        for step in proto.components.transforms.values() if is_submitting else ():
            if _PLACEHOLDER in step.spec.payload:
                step.spec.payload = step.spec.payload.replace(
                    _PLACEHOLDER, uuid.uuid4().hex.encode()
                )
        return result

    pipeline.run, pipeline.to_runner_api = submit, serialise
