"""Whole-video duplicates, found through an index from its stored descriptions alone."""

from msvsm.duplicates.copies import Contained, Copy, Duplicates
from msvsm.duplicates.finding import find_duplicates

__all__ = ["Contained", "Copy", "Duplicates", "find_duplicates"]
