"""Every change that the package makes to Beam. Importing it applies them.

They reach into Beam's internals, so they are known to fit only the releases that `CHECKED` spans.
"""

import re
import warnings

import apache_beam as beam

from tiebeam.errors import TiebeamError

CHECKED = ((2, 76), (2, 79))


def beam_release(version: str = beam.__version__) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def check_release(version: str) -> None:
    """A newer Beam is still patched, since it may lose rows otherwise."""
    oldest, newest = (".".join(map(str, release)) for release in CHECKED)
    if beam_release(version) < CHECKED[0]:
        raise TiebeamError(f"the tiebeam package needs Beam {oldest} or later, not {version}")
    if beam_release(version) > CHECKED[1]:
        warnings.warn(
            f"the tiebeam package patches Beam, and was checked against {oldest} to {newest}, "
            f"not {version}: look for a newer tiebeam",
            stacklevel=2,
        )


def _apply() -> None:
    check_release(beam.__version__)
    try:
        from tiebeam.patches import coders, labels, pipeline, rows, runner

        coders.apply()
        labels.apply()
        pipeline.apply()
        rows.apply()
        runner.apply()
    except (AttributeError, ImportError) as error:
        raise TiebeamError(
            f"the tiebeam package cannot patch Beam {beam.__version__}, which has changed "
            f"({error}): upgrade the package"
        ) from error


_apply()
