"""A detector without media, and a search without an index, for testing matchers on worked cases."""

import numpy as np

from msvsm.descriptions.collection import Collection
from msvsm.descriptions.described import Described
from msvsm.detectors.base import Detector, Similarity
from msvsm.matchers.base import Probe
from msvsm.media import Needs
from msvsm.records import Costs, Span


class Moments(Detector):
    """Each sample shows a numbered moment, and moments resemble each other for `fade` seconds."""

    fade: float = 1.5

    def needs(self):
        return Needs()

    def describe(self, clip):
        raise NotImplementedError

    def similarity(self, query, rows, ref, cols):
        return Similarity(np.maximum(0, 1 - np.abs(query["moments"][rows, None] - ref["moments"][cols]) / self.fade))


def video(*cuts, rate=3.0):
    """A description of cuts `(first moment, seconds)` or `(first moment, seconds, speed)`, played in turn."""
    edges = np.cumsum([0, *(cut[1] for cut in cuts)])
    times = np.arange(round(edges[-1] * rate)) / rate
    which = edges.searchsorted(times, "right") - 1
    firsts, _, speeds = np.array([(*cut, 1.0)[:3] for cut in cuts]).T
    moments = firsts[which] + (times - edges[which]) * speeds[which]
    return {"times": times, "moments": moments, "cuts": np.diff(which, prepend=0) > 0}


def seconds_of(description):
    times = description["times"]
    return float(2 * times[-1] - times[-2]) if len(times) > 1 else 1.0


def probe_of(query, refs, detector=None, costs=None):
    detector = detector or Moments()
    videos = {name: Described({"slot": ref}, seconds_of(ref)) for name, ref in refs.items()}
    collection = Collection.of({"slot": detector}, videos)
    return Probe(detector, query, collection, "slot", costs or Costs(), Span(0, seconds_of(query)))


def copies(matcher, query, ref, detector=None):
    """The accepted segments as rows of query start and end, then reference start and end."""
    paths = list(matcher.match(probe_of(query, {"ref": ref}, detector)))
    assert all(path.accepted == (path.score > 0.5) for path in paths)
    return np.array(sorted((*path.query_span, *path.ref_span) for path in paths if path.accepted)).reshape(-1, 4)
