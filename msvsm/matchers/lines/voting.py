"""The coarse scale: groups of one reference's hits that agree on a pose and lie along a line."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from msvsm.detectors.base import Floats, Hits, Indices
from msvsm.loops.poses import compare_poses
from msvsm.records import Span
from msvsm.timing.alignment import Alignment, Speeds, hough_vote
from msvsm.timing.spans import within
from msvsm.verifiers.base import Anchors

_SEEDS = 60  # the best hits, whose poses are tried
_NEAR = 1.5  # tolerances from a line, within which a hit is a member
_KIN_SHARE = 0.3  # of a vote, for a hit of the line's pose that is off the line; a still scene has many
_QUERY_MARGIN, _REF_MARGIN = 0.3, 2.0  # seconds beyond a copy in which it uses up hits
_LONGEST_GAP = 12.0  # seconds of the query without a hit that end a line
_SHORT_SHOT = 2.0  # seconds
_NORMAL_SPEED = Speeds(1, backwards=False)


@dataclass(frozen=True)
class Line:
    """Hits that agree on a pose and on an alignment."""

    members: np.ndarray  # which of the pool's hits
    kin: np.ndarray  # all that share their pose and their stretch of the query
    alignment: Alignment
    query_span: Span
    votes: float


class HitPool:
    """A reference's hits that no line has used up yet."""

    def __init__(self, hits: Hits, query_times: Floats, ref_times: Floats, tolerance: float, speeds: Speeds) -> None:
        self.hits, self.query_times, self.ref_times = hits, query_times[hits.rows], ref_times[hits.cols] + hits.shift
        self.left = np.ones(len(hits), bool)
        self._tolerance, self._speeds = tolerance, speeds

    def best_line(self) -> Line | None:
        """The line with the most votes among the hits that are left, under their commonest pose."""
        left = np.flatnonzero(self.left)
        if not len(left):
            return None
        pose, score, times = self.hits.pose[left], self.hits.score[left], self.query_times[left]
        seeds = np.argsort(-score, kind="stable")[:_SEEDS]
        alike = np.empty((len(seeds), len(left)), bool)
        compare_poses(np.ascontiguousarray(pose.T, float), seeds, alike)
        seed = int(np.argmax((alike & (np.abs(times[seeds, None] - times) < _LONGEST_GAP)) @ score**2 * score[seeds]))
        return self._line_among(left[alike[seed]], self._speeds)

    def line_of_any_pose(self, among: np.ndarray) -> Line:
        """The line at normal speed with the most votes `among` some hits, whatever their poses."""
        return self._line_among(among, _NORMAL_SPEED)

    def _line_among(self, kin: np.ndarray, speeds: Speeds) -> Line:
        # A sample that matches all along a still shot says little about time, so its hits share one vote.
        rows = self.hits.rows[kin]
        weights = self.hits.score[kin] ** 2 / np.sqrt(np.bincount(rows)[rows])
        alignment = hough_vote(self.query_times[kin], self.ref_times[kin], weights, self._tolerance, speeds)
        members = kin[alignment.near(self.query_times[kin], self.ref_times[kin], _NEAR * self._tolerance)]
        members = members[np.argsort(self.query_times[members], kind="stable")]
        runs = np.split(members, 1 + np.flatnonzero(np.diff(self.query_times[members]) > _LONGEST_GAP))
        members = max(runs, key=lambda run: self.hits.score[run].sum())
        shots = np.split(members, 1 + np.flatnonzero(np.diff(self.query_times[members]) > _SHORT_SHOT))
        if alignment.speed != 1 and len(shots) == 2 and max(self._span(one).seconds for one in shots) < _SHORT_SHOT:
            # Some line runs through any two short shots of a montage.
            shot = self._span(max(shots, key=self.votes)).padded(_SHORT_SHOT / 2)
            return self._line_among(kin[within(self.query_times[kin], shot)], _NORMAL_SPEED)
        span = self._span(members)
        kin = kin[within(self.query_times[kin], span.padded(_LONGEST_GAP / 3))]
        votes = self.votes(members)
        return Line(members, kin, alignment, span, votes + _KIN_SHARE * (self.votes(kin) - votes))

    def _span(self, members: np.ndarray) -> Span:
        return Span(*self.query_times[members[[0, -1]]].tolist())

    def explain(self, line: Line, query_span: Span, ref_span: Span) -> None:
        """Use up the hits of a copy. Those of its pose elsewhere in the reference stay: they may be a repeat."""
        pose = np.median(self.hits.pose[line.members], axis=0)
        other_pose = np.abs(self.hits.pose - pose).max(axis=1, initial=0) > 1
        explained = other_pose | within(self.ref_times, ref_span.padded(_REF_MARGIN))
        self.left &= ~(explained & within(self.query_times, query_span.padded(_QUERY_MARGIN)))

    def anchors(self, which: np.ndarray) -> Anchors:
        return Anchors(self.query_times[which], self.ref_times[which], self.hits.score[which])

    def pairs(self, which: np.ndarray) -> Floats:
        """Rows of (query time, reference time) for these hits."""
        return np.column_stack([self.query_times[which], self.ref_times[which]])

    def votes(self, which: np.ndarray) -> float:
        return votes_of(self.hits.rows[which], self.hits.score[which])


def votes_of(rows: Indices, scores: Floats) -> float:
    """The best score of each query sample, added up."""
    first = rows.min()
    best = np.zeros(rows.max() + 1 - first)
    np.maximum.at(best, rows - first, scores)
    return float(best.sum())
