"""Which of the descriptions that release 0.1 made are wrong or lack something, and why."""

from __future__ import annotations

from contextlib import suppress

import av

from msvsm.describe.reading import Reader
from msvsm.media import Needs, Source, VideoFile, streams
from msvsm.media import container as containers
from msvsm.media.clips import WHOLE
from msvsm.media.rendering import SCALABLE_MATRICES, display_turn
from msvsm.media.tracks import Tracks
from msvsm.verifiers.pixels import Pixels
from msvsm.work.jobs import Shared
from msvsm.work.watchdog import deadline, in_good_time

_SMEARED_FROM = 640 * 480  # pixels


def why_outdated(reader: Shared[Reader], source: Source, old_damage: str) -> str:
    """Why a file must be described again, in words. Empty if it would be described just as it was."""
    if not isinstance(source, VideoFile):
        return ""
    needs, patience = [one.needs() for one in reader.value.config.describers.values()], reader.value.patience
    if old_damage:
        return "it had been taken for damaged"
    with deadline(patience), containers.opened(source.path, source.name) as container:
        if why := _by_header(container, needs):
            return why
        has_picture = bool(streams.facts_of(container, source.name).width)
    # Only reading it through shows a hole or an inverted channel. Its picture is not decoded for that.
    tracks = Tracks(source.name, {"": Needs(sound=True)}, WHOLE, 0.0)
    if any(clips[""].damage for clips in in_good_time(source.play(tracks), patience)):
        return "its damage had not been noticed"
    opposed = any(need.sound for need in needs) and any(track.opposed for track in tracks.sounds.values())
    if opposed:
        return "its sound channels had cancelled each other"
    verified = any(isinstance(one, Pixels) for one in reader.value.config.describers.values())
    return "its thumbnails were too coarse to tell lookalikes apart" if verified and has_picture else ""


def _by_header(container: av.container.InputContainer, needs: list[Needs]) -> str:
    [programme], viewers = streams.programmes(container), [need for need in needs if need.frame_rate]
    if containers.is_stream(container) and container.format.name != "ogg":
        return "parts of a recording may have been lost"
    if len(programme.sounds) > 1 and any(need.sound for need in needs):
        return "its sound tracks had been mixed together"
    if not (viewers and programme.picture and (codec := programme.picture.codec_context)):
        return ""
    if codec.name == "h264" and codec.width * codec.height > _SMEARED_FROM and not any(one.exact for one in viewers):
        return "its frames had been decoded smeared"
    if sum(not one.disposition & av.stream.Disposition.attached_pic for one in container.streams.video) > 1:
        return "the wrong one of its pictures may have been chosen"
    with suppress(av.FFmpegError, StopIteration):
        frame = next(container.decode(programme.picture))
        turn = display_turn(frame)
        if turn is not None and (turn[0, 0] * turn[1, 1] - turn[0, 1] * turn[1, 0] < 0 or frame.rotation % 90):
            return "it had not been flipped or tilted as a player shows it"
        if frame.colorspace not in SCALABLE_MATRICES:
            return "its colour matrix had not been understood"
    return ""
