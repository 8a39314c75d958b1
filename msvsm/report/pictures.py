"""The pictures in a report, as data URIs."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from msvsm.media.clips import Frame
from msvsm.verifiers.base import Trace

_PLOT_SIDE = 160
_QUALITY = 70
_DARK, _BRIGHT, _MOST_GAIN = 90, 200, 8


def frame_picture(frame: Frame, quality: int = _QUALITY) -> str:
    """A grey or RGB frame as a JPEG."""
    return _data_uri(frame[..., ::-1] if frame.ndim == 3 else frame, quality)


def still_picture(frame: Frame, quality: int = _QUALITY) -> dict[str, Any]:
    """A frame as `viewer.js` takes it. `gain` is how much a dark one must be brightened to be seen."""
    brightest = float(np.quantile(frame[::4, ::4], 0.995))
    gain = round(min(_MOST_GAIN, _BRIGHT / max(brightest, 1)), 1) if brightest < _DARK else 1
    return {
        "image": frame_picture(frame, max(quality, 90) if gain > 1 else quality),
        "size": frame.shape[1::-1],
        "gain": gain,
    }


def real_picture(frame: Frame) -> dict[str, Any]:
    """A still whose own compression does not hide the video's."""
    return still_picture(frame, 92)


def similarity_picture(trace: Trace) -> Mapping[str, object] | None:
    """A trace on even axes, with the query's time running right and the reference's running up."""
    if min(len(trace.query_times), len(trace.ref_times)) < 2:
        return None
    rows, cols = (
        np.interp(np.linspace(times[0], times[-1], _PLOT_SIDE), times, np.arange(len(times))).round().astype(int)
        for times in (trace.query_times, trace.ref_times)
    )
    similarity = trace.similarity[np.ix_(rows, cols)].T[::-1]
    low, high = np.median(similarity), similarity.max()
    levels = np.clip((similarity - low) / max(high - low, 1e-6) * 255, 0, 255).astype(np.uint8)
    return {
        "image": _data_uri(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)),
        "query": trace.query_times[[0, -1]].round(2).tolist(),
        "ref": trace.ref_times[[0, -1]].round(2).tolist(),
    }


def _data_uri(bgr: np.ndarray, quality: int = _QUALITY) -> str:
    jpeg = cv2.imencode(".jpg", np.ascontiguousarray(bgr), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
