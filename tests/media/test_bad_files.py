import os
import socket

import numpy as np
import pytest

from footage import scene, write_scene, write_video
from msvsm import MediaError
from msvsm.media import Needs, VideoFile, container


def read(path):
    return [clips[""] for clips in VideoFile(path).clips({"": Needs(3, sound=True)})]


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"notes\n" * 999, "not readable"), (None, "No such")])
def test_a_file_that_is_no_video_is_named_with_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(MediaError, match=f"a.mp4: .*{cause}"):
        read(tmp_path / "a.mp4")


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_refused_without_waiting_for_it(tmp_path):
    os.mkfifo(tmp_path / "a.mp4")
    with pytest.raises(MediaError, match="not an ordinary file"):
        read(tmp_path / "a.mp4")


def test_the_readable_part_of_a_cut_file_is_used(tmp_path):
    path = write_scene(tmp_path / "a.mkv", (1, 0, 10))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    [clip] = read(path)
    assert clip.damage.startswith("cut short") and 3 < clip.span.end < 7 and len(clip.frames) >= 9


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts", "avi"])
def test_random_damage_gives_clips_or_a_media_error(tmp_path, ending):
    path, rng = write_scene(tmp_path / f"a.{ending}", (1, 0, 2)), np.random.default_rng(0)
    whole, outcomes = np.frombuffer(path.read_bytes(), np.uint8), []
    for _ in range(25):
        damaged, places = whole.copy(), rng.integers(len(whole), size=2 ** rng.integers(12))
        damaged[places] = rng.integers(256, size=len(places))
        path.write_bytes(damaged.tobytes())
        try:
            outcomes.append(any(clip.frames for clip in read(path)))
        except MediaError as error:
            assert path.name in str(error)
    assert any(outcomes)


@pytest.mark.parametrize("ending", ["mp4", "m3u8", "ffconcat"])
@pytest.mark.parametrize(
    "script",
    ["ffconcat version 1.0\nfile {}\n", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"],
)
def test_a_playlist_opens_no_file_and_no_address(tmp_path, monkeypatch, script, ending):
    monkeypatch.chdir(tmp_path)
    secret = write_video(tmp_path / "secret.ts", scene(1, 0, 1))
    with socket.create_server(("127.0.0.1", 0)) as server:
        for target in secret.name, secret, f"http://127.0.0.1:{server.getsockname()[1]}/a.ts":
            (tmp_path / f"list.{ending}").write_text(script.format(target))
            with pytest.raises(MediaError):
                read(f"list.{ending}")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_length_past_the_limit_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mkv", scene(1, 0, 0.25), times=[0, 1, container.MAX_SECONDS + 9])
    with pytest.raises(MediaError, match="past the limit of 48 hours"):
        VideoFile(path).facts()


def test_a_frame_past_the_limit_is_refused(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W9000 H9000 F25:1 Ip A1:1 C420jpeg\nFRAME\n" + bytes(99))
    with pytest.raises(MediaError, match="past the limit of 8192x8192"):
        read(tmp_path / "a.y4m")
