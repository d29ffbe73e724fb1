import pytest

from e2e.conformance.conftest import probe_plugin, probed  # noqa: F401
from tiebeam.patches.runner import handle_workers


@pytest.fixture
def input_in_pieces():
    """FnApiRunner sends a bundle's input in pieces, as it does for the package's own transforms."""
    handle_workers()
