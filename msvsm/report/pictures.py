"""The pictures in a report, as data URIs."""

from __future__ import annotations

import base64
from collections.abc import Mapping

import cv2
import numpy as np

from msvsm.media.clips import Frame
from msvsm.verifiers.base import Trace

_PLOT_SIDE = 160


def frame_picture(frame: Frame) -> str:
    """A grey or RGB frame as a JPEG."""
    return _data_uri(frame[..., ::-1] if frame.ndim == 3 else frame)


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


def _data_uri(bgr: np.ndarray) -> str:
    jpeg = cv2.imencode(".jpg", np.ascontiguousarray(bgr), [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
