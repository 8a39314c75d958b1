"""Having a verifier test the paths of a matcher that did not ask it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from msvsm.matchers.base import Pair, Path, Probe
from msvsm.timing.alignment import Alignment, Speeds
from msvsm.timing.sampling import spacing_of
from msvsm.verifiers.base import Anchors, Finding, Proposal
from msvsm.verifiers.rivals import best_and_repeats, weighed_against_rivals

_NEAR_MISSES = 5  # rejected paths of a window that are tested too, the best first
_ANCHORS = 8
_FASTEST = 2.1


def verified(paths: Iterable[Path], probe: Probe) -> Iterator[Path]:
    """`paths`, with each that was not verified replaced by what the slot's verifier finds along it, if it has one."""
    verifier = probe._detector.verifier
    if not (verifier and verifier.enabled):
        yield from paths
        return
    ranked = sorted(paths, key=lambda path: (not path.accepted, -path.score, path.ref))
    tested = sum(path.accepted for path in ranked) + _NEAR_MISSES
    findings: dict[str, list[Finding]] = {}
    for rank, path in enumerate(ranked):
        if path.verified or rank >= tested or min(path.query_span.seconds, path.ref_span.seconds) <= 0:
            yield path
            continue
        pair = probe.pair(path.ref)
        found = pair.findings(_proposal(path, pair, probe))
        if found is None:
            yield path
        elif found:
            findings.setdefault(path.ref, []).extend(found)
        else:
            yield replace(path, score=min(path.score, 0.5) / 10, accepted=False)
    for ref, weighed in weighed_against_rivals(findings).items():
        yield from (Path.of(ref, finding, {}, verified=True) for finding in best_and_repeats(weighed))


def _proposal(path: Path, pair: Pair, probe: Probe) -> Proposal:
    alignment = Alignment.between(path.query_span, path.ref_span, backwards=path.backwards)
    times = np.linspace(*path.query_span, _ANCHORS + 2)[1:-1]
    return Proposal(
        alignment,
        path.query_span,
        Anchors(times, alignment.ref_time(times), np.full(_ANCHORS, min(path.score, 0.5))),
        tolerance=max(1.0, spacing_of(pair.ref_times[:100], 1.0), 0.1 * min(path.query_span.seconds, 30)),
        speeds=Speeds(_FASTEST, path.backwards),
        window=probe.span,
        ref_seconds=pair.ref_seconds,
    )
