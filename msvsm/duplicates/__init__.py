"""Which files are the same video, and which of them can stand in for the others."""

from msvsm.duplicates.copies import Contained, Copy, Duplicates, Version
from msvsm.duplicates.finding import find_duplicates

__all__ = ["Contained", "Copy", "Duplicates", "Version", "find_duplicates"]
