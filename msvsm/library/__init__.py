"""A library of videos: an index on disk, the workers that fill and search it, and the calls that users make."""

from msvsm.index.upkeep import Info, Removed
from msvsm.library.adding import Added
from msvsm.library.index import Index
from msvsm.library.results import Examination, Matches

__all__ = ["Added", "Examination", "Index", "Info", "Matches", "Removed"]
