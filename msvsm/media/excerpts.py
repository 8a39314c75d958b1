"""Every frame of a few short stretches of a video, for questions that must be answered to the frame."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import av
import numpy as np

from msvsm.media import container as containers
from msvsm.media import streams
from msvsm.media.clips import Frame, Needs, Source
from msvsm.media.rendering import Renderer
from msvsm.media.video import VideoFile
from msvsm.records import Span, united

_WORTH_A_SEEK = 8.0  # seconds; a seek goes back to a key frame, which is often several seconds before


def frames_in(source: Source, spans: Iterable[Span], pixels: int) -> Iterator[tuple[float, Frame]]:
    """The time and the grey frame, of about `pixels` in area, of each frame that starts in one of `spans`, in order.

    A format that does not seek exactly is read from its start.
    """
    wanted, facts = united(spans), source.facts()
    if not (wanted and facts.width):
        return
    if facts.seekable and isinstance(source, VideoFile):
        yield from _by_seeking(source, wanted, pixels)
        return
    needs = {"": Needs(facts.frame_rate or 25, pixels)}
    for clips in source.clips(needs, Span(max(0.0, wanted[0].start), wanted[-1].end)):
        shown = zip(clips[""].times.tolist(), clips[""].frames, strict=True)
        yield from ((time, frame) for time, frame in shown if any(start <= time < end for start, end in wanted))


def _by_seeking(video: VideoFile, wanted: Sequence[Span], pixels: int) -> Iterator[tuple[float, Frame]]:
    with containers.opened(video.path, video.name) as container:
        [programme] = streams.programmes(container)
        if not (stream := programme.picture):
            return
        stream.codec_context.thread_count = 1
        renderer, origin = Renderer(float(stream.sample_aspect_ratio or 1)), programme.origin
        for run in united(wanted, across=_WORTH_A_SEEK):
            edges = origin + np.ravel([span for span in wanted if span.overlap(run)])
            container.seek(round(max(origin, edges[0]) * av.time_base))
            for time, frame in _decoded(stream, edges):
                yield time - origin, renderer.render(frame, Needs(pixels=pixels, exact=False))


def _decoded(stream: av.VideoStream, edges: np.ndarray) -> Iterator[tuple[float, av.VideoFrame]]:
    """The stamps and frames from here on that lie in the spans that `edges` start and end in turn."""
    for packet in stream.container.demux(stream):  # type: ignore[attr-defined]
        stamp = None if packet.pts is None else float(packet.pts * packet.time_base)
        is_wanted = stamp is None or np.searchsorted(edges, stamp, "right") % 2
        stream.codec_context.skip_frame = "DEFAULT" if is_wanted else "NONREF"
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError:  # the search has named the damage already
            continue
        for time, frame in ((frame.time, frame) for frame in frames if frame.time is not None):
            if time >= edges[-1]:
                return
            if np.searchsorted(edges, time, "right") % 2:
                yield time, frame
