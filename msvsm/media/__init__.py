"""Sources of timed frames and sound. Nothing here knows about features."""

from msvsm.media.clips import SOUND_RATE, Clip, Facts, Needs, Source
from msvsm.media.images import Images
from msvsm.media.video import VideoFile

__all__ = ["SOUND_RATE", "Clip", "Facts", "Images", "Needs", "Source", "VideoFile"]
