"""Running a configuration's detectors and verifiers over a source."""

from msvsm.describe.windows import describe
from msvsm.descriptions.described import Described

__all__ = ["Described", "describe"]
