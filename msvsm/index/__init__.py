"""A library of described videos on disk: a catalogue, and immutable segments. One writer, many readers."""

from msvsm.index.adding import Added
from msvsm.index.library import Index
from msvsm.index.searching import Examination, Matches
from msvsm.index.upkeep import Info, Removed

__all__ = ["Added", "Examination", "Index", "Info", "Matches", "Removed"]
