"""Apache Beam transforms that expand and run in C.

with beam.Pipeline() as p:
    p | tiebeam.ReadCsv("events/*.csv") | tiebeam.Filter("clicked") | beam.Map(print)
"""

from tiebeam import patches as _patches  # noqa: F401
from tiebeam import transforms
from tiebeam.as_rows import AsRows
from tiebeam.errors import TiebeamError
from tiebeam.map_batches import MapBatches
from tiebeam.precompiled import Precompiled
from tiebeam.private import PrivateService
from tiebeam.service import RemoteService, Service
from tiebeam.stages import explain
from tiebeam.transform import Transform, set_default_service
from tiebeam.transforms import *  # noqa: F403

__all__ = [
    "AsRows",
    "MapBatches",
    "Precompiled",
    "PrivateService",
    "RemoteService",
    "Service",
    "TiebeamError",
    "Transform",
    "explain",
    "set_default_service",
]
__all__ += transforms.__all__
