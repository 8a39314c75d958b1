"""Rules that merge the detectors' matches between one query and one reference."""

from msvsm.fusion.base import FusionRule
from msvsm.fusion.corroborate import Corroborate
from msvsm.fusion.union import Both, Union

__all__ = ["Both", "Corroborate", "FusionRule", "Union"]
