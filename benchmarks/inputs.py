"""The videos that the benchmarks read, made once from real footage with the `ffmpeg` command."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

H264 = "libx264 -preset veryfast"
FORMATS = {
    "720p H.264": ("1280:720", "libx264", 20, 12),
    "1080p H.264": ("1920:1080", "libx264", 20, 12),
    "4K H.264": ("3840:2160", "libx264", 5, 12),
    "1080p HEVC": ("1920:1080", "libx265 -x265-params log-level=none", 10, 12),
    "1080p VP9": ("1920:1080", "libvpx-vp9 -cpu-used 5 -b:v 3M", 10, 12),
    "1080p AV1": ("1920:1080", "libsvtav1", 10, 12),
}  # size, encoder, seconds encoded, and how often they are repeated
GRAINY = {"720p H.264, grainy, 3 Mb/s": ("1280:720", "3M"), "1080p H.264, grainy, 6 Mb/s": ("1920:1080", "6M")}


@dataclass(frozen=True)
class Inputs:
    """Each video is alone in a folder, as the peers want."""

    shared: Path
    work: Path

    @property
    def clips(self) -> Path:
        return self.shared / "footage" / "clips"

    @property
    def film(self) -> Path:
        return self.clips / "tears-of-steel-battle.mp4"

    def large(self, name: str) -> Path:
        size, encoder, seconds, repeats = FORMATS[name]
        once = self.made(f"{name} once", "-i", self.film, f"-t {seconds} -vf scale={size} -c:v {encoder} -c:a aac")
        return self.made(name, f"-stream_loop {repeats - 1} -i", once, "-c copy")

    def grainy(self, name: str) -> Path:
        size, bit_rate = GRAINY[name]
        coding = f"-t 10 -vf scale={size},noise=alls=10:allf=t -c:v libx264 -b:v {bit_rate} -c:a aac"
        return self.made(name, "-stream_loop 11 -i", self.made(f"{name} once", "-i", self.film, coding), "-c copy")

    def long(self, hours: int) -> Path:
        return self.made(f"{hours} hours", "-stream_loop -1 -i", self.film, f"-t {3600 * hours} -c copy")

    def excerpt(self, start: int, seconds: int) -> Path:
        edit = f"-t {seconds} -vf crop=iw*0.8:ih*0.8,scale=480:-2 -c:v {H264}"
        return self.made(f"{seconds} s from {start}", f"-ss {start} -i", self.film, edit)

    def exam(self, seed: int, hard: bool = False) -> Path:
        folder = self.work / f"{'hard' if hard else 'standard'}-{seed}"
        if not (folder / "truth.csv").exists():
            command = ["python3", self.shared / "exam" / "make_exam.py", folder, f"--seed={seed}", *["--hard"] * hard]
            subprocess.run(command, check=True, capture_output=True)
        return folder

    def many(self, count: int) -> Path:
        """Generated three-second videos. One in ten is a smaller copy of the one before."""
        folder = self.work / f"{count} files"
        folder.mkdir(parents=True, exist_ok=True)
        for n in range(len(list(folder.iterdir())), count):
            is_copy = n % 10 == 9
            _write_pan(folder / f"{n}.mp4", n - is_copy, (128, 72) if is_copy else (160, 90))
        return folder

    def made(self, name: str, *parts: str | Path) -> Path:
        """What `ffmpeg` makes of these options, which are split at spaces unless they are paths."""
        path = self.work / name / "video.mp4"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            words = [word for part in parts for word in (part.split() if isinstance(part, str) else [part])]
            partial = self.work / f"{name}.mp4"
            subprocess.run(["ffmpeg", "-nostdin", "-y", *words, partial], check=True, capture_output=True)
            partial.rename(path)
        return path


def _write_pan(path: Path, seed: int, size: tuple[int, int]) -> None:
    rng = np.random.default_rng(seed)
    canvas = cv2.resize(rng.integers(256, size=(12, 28), dtype=np.uint8), (210, 90), interpolation=cv2.INTER_CUBIC)
    with av.open(path, "w") as out:
        stream = out.add_stream("mpeg4", 3, width=size[0], height=size[1], options={"qmax": "4", "threads": "1"})
        for left in range(0, 45, 5):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(cv2.resize(canvas[:, left : left + 160], size), "gray")))
        out.mux(stream.encode(None))
