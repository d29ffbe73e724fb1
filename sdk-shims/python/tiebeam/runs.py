"""Follows a pipeline into its run, for what only then goes wrong. Beam has no hook for that."""

import weakref
from collections.abc import Callable
from typing import Any

from apache_beam.portability import common_urns

from tiebeam.errors import TiebeamError
from tiebeam.lost_workers import LOST_WORKER, is_lost_worker
from tiebeam.patches.runner import handle_workers
from tiebeam.run_ids import name_runs

_Observer = Callable[[Any], None]
_observers: "weakref.WeakKeyDictionary[Any, set[_Observer]]" = weakref.WeakKeyDictionary()


def watch_runs(pipeline: Any) -> set[_Observer]:
    """Explain the direct runner's failures. Functions added to the set get each result."""
    if pipeline in _observers:
        return _observers[pipeline]
    observers: set[_Observer] = set()
    run = pipeline.run

    def watched_run(*args: Any, **kwargs: Any) -> Any:
        handle_workers()
        try:
            result = run(*args, **kwargs)
        except RuntimeError as error:
            if not is_lost_worker(error):
                raise
            raise TiebeamError(LOST_WORKER) from None
        except KeyError as error:
            if error.args != (common_urns.environments.PROCESS.urn,):
                raise
            raise TiebeamError(
                "Python's direct runner (FnApiRunner) cannot start a `process` environment: choose "
                'environment="external", which is the default, or run on Prism, Flink or Spark'
            ) from None
        for observe in observers:
            observe(result)
        return result

    pipeline.run = watched_run
    name_runs(pipeline)
    _observers[pipeline] = observers
    return observers


def finish_before_run(pipeline: Any, finish: Callable[[], None]) -> None:
    """Call `finish` whenever the pipeline is about to be run or serialised."""

    def finishing(method: Callable[..., Any]) -> Callable[..., Any]:
        def finish_first(*args: Any, **kwargs: Any) -> Any:
            finish()
            return method(*args, **kwargs)

        return finish_first

    pipeline.run = finishing(pipeline.run)
    pipeline.to_runner_api = finishing(pipeline.to_runner_api)
