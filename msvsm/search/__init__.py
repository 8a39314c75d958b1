"""From the windows of a query to finished matches. Nothing here knows of processes or disks."""

from msvsm.search.detection import Detection
from msvsm.search.searcher import Assembly, Searcher, WindowResult

__all__ = ["Assembly", "Detection", "Searcher", "WindowResult"]
