import numpy as np
import pytest

from footage import frame_at, tune, write_video
from library.conftest import _in_own_folder, _made, index, msvsm, start_command, video  # noqa: F401


@pytest.fixture(scope="session")
def film():
    """Writes a video of `(seed, start, end)` cuts at 24 frames a second. Its sound is theirs, unless it is given."""

    def write(path, *cuts, sound=None, draw=lambda frame: frame, **options):
        moments = [(seed, n / 24) for seed, start, end in cuts for n in range(round(24 * start), round(24 * end))]
        frames = [draw(frame_at(*moment) * bool(moment[0])) for moment in moments]
        heard = np.concatenate([tune(*cut) * bool(cut[0]) for cut in sound or cuts])
        return write_video(path, frames, heard, rate=24, **options)

    return write
