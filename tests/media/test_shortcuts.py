"""Every shortcut in decoding is held to a full decode of what each encoder writes by default."""

import av
import cv2
import numpy as np
import pytest

from footage import scene, write_video
from msvsm.media import Needs, VideoFile

ENCODERS = {
    "libx264": {"preset": "medium"},
    "libx265": {"x265-params": "log-level=none:pools=none"},
    "libvpx-vp9": {"cpu-used": "5"},  # a quicker search, and the same kinds of frames
    "libsvtav1": {"svtav1-params": "lp=1"},
}


@pytest.mark.parametrize(("size", "least_decibels"), [((854, 480), 60), ((1280, 720), 38)])
@pytest.mark.parametrize("encoder", ENCODERS)
def test_skipping_leaves_the_sampled_frames_true(tmp_path, monkeypatch, encoder, size, least_decibels):
    monkeypatch.setenv("SVT_LOG", "0")
    frames = [cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC) for frame in scene(1, 0, 1.2, speed=0.4)]
    path = write_video(tmp_path / "a.mkv", frames, codec=encoder, options=ENCODERS[encoder], rate=24)
    needs = Needs(6, size[0] * size[1] // (16 if size[0] % 4 == 0 else 4), exact=False)
    clip = next(VideoFile(path).clips({"": needs}))[""]
    with av.open(path) as container:
        full = {frame.time: frame.to_ndarray(format="yuv420p")[: size[1]] for frame in container.decode(video=0)}
    times = np.array(list(full))
    assert len(clip.frames) == 9
    for time, frame in zip(clip.times, clip.frames, strict=True):
        true = cv2.resize(full[times[np.abs(times - time).argmin()]], frame.shape[::-1], interpolation=cv2.INTER_AREA)
        assert cv2.PSNR(frame, true) > least_decibels
