"""Frames of real videos, edited as people edit them before they ask where one is from."""

from __future__ import annotations

import string
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import av
from PIL import ExifTags, Image, ImageChops, ImageColor, ImageDraw, ImageEnhance, ImageFont, ImageOps, ImageStat

_BLANK = 8  # the spread of grey levels below which a frame shows nothing to search for


class Screenshot(NamedTuple):
    path: Path
    video: Path
    time: float
    edit: str


def make(videos: Sequence[Path], count: int, folder: Path, seed: int, edits: Sequence[str]) -> list[Screenshot]:
    """`count` pictures in `folder`, each from a random moment of a random video, under each of the `edits` in turn."""
    folder.mkdir(parents=True, exist_ok=True)
    random, made = Random(seed), list[Screenshot]()
    while len(made) < count:
        video = random.choice(videos)
        time, frame = frame_at(video, share=random.uniform(0.03, 0.95))
        if ImageStat.Stat(frame.convert("L")).stddev[0] < _BLANK:
            continue
        edit = edits[len(made) % len(edits)]
        picture = EDITS[edit](frame, random)
        path = folder / f"{len(made):04}.{'jpg' if edit == 'EXIF turn' else random.choice(['jpg', 'png', 'webp'])}"
        picture.save(path, quality=random.randint(50, 90), exif=picture.getexif(), compress_level=1, method=0)
        made.append(Screenshot(path, video, time, edit))
    return made


def frame_at(video: Path, *, share: float = 0.0, time: float = 0.0) -> tuple[float, Image.Image]:
    """The frame at a `share` of a video's length or at a `time`, with its own time."""
    with av.open(video) as container:
        stream, origin = container.streams.video[0], container.start_time or 0
        wanted = time + share * container.duration / av.time_base
        container.seek(origin + round(wanted * av.time_base))
        for frame in container.decode(stream):
            if (shown := frame.time - origin / av.time_base) >= wanted:
                break
        return shown, frame.to_image().rotate(frame.rotation, expand=True)


def _cropped(frame: Image.Image, random: Random) -> Image.Image:
    width, height = (round(side * random.uniform(0.6, 0.9)) for side in frame.size)
    left, top = random.randint(0, frame.width - width), random.randint(0, frame.height - height)
    return frame.crop((left, top, left + width, top + height))


def _captioned(frame: Image.Image, random: Random) -> Image.Image:
    picture = frame.resize((640, round(640 * frame.height / frame.width)))
    draw, size = ImageDraw.Draw(picture), round(min(picture.size) * random.uniform(0.07, 0.12))
    for height in random.choice([[0.88], [0.1, 0.9], [0.8]]):
        if random.random() < 0.3:
            draw.rectangle((0, height * picture.height - size, 640, height * picture.height + size), "black")
        place, font = (320, height * picture.height), ImageFont.load_default(size)
        draw.text(place, _words(random, 4).upper(), "white", font, "mm", stroke_width=2, stroke_fill="black")
    return picture


def _in_a_player(frame: Image.Image, random: Random) -> Image.Image:
    screen, share = _page((1280, 800), random), random.uniform(0.45, 0.85)
    video = ImageOps.pad(frame, (round(1280 * share), round(720 * share)))
    left, top = random.randint(0, 1280 - video.width), random.randint(30, 800 - video.height)
    screen.paste(video, (left, top))
    draw, bar = ImageDraw.Draw(screen), top + video.height - 30
    draw.rectangle((left, top - 30, left + video.width, top), "silver")
    draw.rectangle((left + 10, bar, left + video.width - 10, bar + 4), "grey")
    draw.rectangle((left + 10, bar, left + video.width * random.uniform(0.1, 0.9), bar + 4), "red")
    draw.text((left + 10, bar + 8), "> II  1:23 / 4:56", "white", ImageFont.load_default(16))
    return screen


def _on_a_phone(frame: Image.Image, random: Random) -> Image.Image:
    screen, video = _page((720, 1560), random), ImageOps.contain(frame, (720, 1280))
    screen.paste(video, ((720 - video.width) // 2, random.randint(60, min(700, 1560 - video.height))))
    return screen


def _turned(frame: Image.Image, random: Random) -> Image.Image:
    orientation, angle = random.choice([(6, 90), (8, 270), (3, 180)])
    picture = frame.rotate(angle, expand=True)
    picture.getexif()[ExifTags.Base.Orientation] = orientation
    return picture


def _mixed(frame: Image.Image, random: Random) -> Image.Image:
    """Several edits at once, among them some that the others lack."""
    steps = {_cropped: 0.4, EDITS["mirrored"]: 0.2, _graded: 0.4, _rescaled: 0.5, _marked: 0.4, _subtitled: 0.4}
    for step, chance in [*steps.items(), (random.choice([_in_a_player, _on_a_phone]), 0.25)]:
        frame = step(frame, random) if random.random() < chance else frame
    return frame


def _rearranged(frame: Image.Image, random: Random) -> Image.Image:
    """No frame of the video any more: the same scenery with some things moved, as in another run of a game."""
    picture, (width, height), wanted = frame.copy(), frame.size, random.uniform(0.006, 0.03)
    for _ in range(40):
        side = round(min(frame.size) * random.uniform(0.06, 0.14))
        left, top = random.randint(side, width - 2 * side), random.randint(side, height - 3 * side)
        moved = left + random.randint(-side, side), top + random.randint(-side, side)
        picture.paste(frame.crop((left, top, left + side, top + side)), moved)
        if sum(ImageChops.difference(picture, frame).convert("L").histogram()[30:]) > wanted * width * height:
            break
    return random.choice([_captioned, _in_a_player, _rescaled, _rescaled, EDITS["mirrored"]])(picture, random)


def _graded(frame: Image.Image, random: Random) -> Image.Image:
    for kind in ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Sharpness:
        frame = kind(frame).enhance(random.uniform(0.8, 1.2))
    curves = [
        255 * (level / 255) ** power for power in [random.uniform(0.8, 1.2) for _ in "RGB"] for level in range(256)
    ]
    return frame.point(list(map(round, curves)))


def _rescaled(frame: Image.Image, random: Random) -> Image.Image:
    return ImageOps.scale(frame, random.uniform(0.5, 1.6), random.choice(list(Image.Resampling)))


def _marked(frame: Image.Image, random: Random) -> Image.Image:
    """With a play button, a sticker or a player's shade."""
    draw, (width, height) = ImageDraw.Draw(picture := frame.copy(), "RGBA"), frame.size
    radius, kind = min(frame.size) * random.uniform(0.05, 0.12), random.choice(["button", "sticker", "shade"])
    if kind == "button":
        draw.circle((width / 2, height / 2), radius, (0, 0, 0, 150))
        draw.regular_polygon((width / 2, height / 2, radius / 2), 3, 270, "white")
    elif kind == "sticker":
        place = width * random.choice([0.12, 0.88]), height * random.choice([0.15, 0.85])
        draw.regular_polygon((*place, radius), random.randint(4, 9), 0, tuple(random.choices(range(256), k=3)), "white")
    else:
        draw.rectangle((0, height - 1.5 * radius, width, height), (0, 0, 0, 140))
        draw.line((0, height - radius, width * random.random(), height - radius), "red", 2)
    return picture


def _subtitled(frame: Image.Image, random: Random) -> Image.Image:
    draw, size = ImageDraw.Draw(picture := frame.copy(), "RGBA"), min(frame.size) * random.uniform(0.05, 0.14)
    text = "\n".join(_words(random, random.randint(2, 4)) for _ in range(random.randint(1, 2)))
    place = frame.width / 2, frame.height * random.choice([0.12, 0.5, 0.7, 0.8, 0.88])
    style = {"font": ImageFont.load_default(size), "anchor": "mm", "align": "center"}
    ink, paper = random.choice([("white", "black"), ("yellow", "black"), ("black", "white"), ("white", "red")])
    if has_box := random.random() < 0.5:
        left, top, right, bottom = draw.textbbox(place, text, **style)
        colour = *ImageColor.getrgb(paper), random.choice([140, 255])
        draw.rectangle((left - size / 3, top - size / 3, right + size / 3, bottom + size / 3), colour)
    draw.text(place, text, ink, stroke_width=0 if has_box else random.randint(0, 2), stroke_fill=paper, **style)
    return picture


def _page(size: tuple[int, int], random: Random) -> Image.Image:
    paper, ink = random.choice([("white", "black"), ("#181818", "#dddddd")])
    page = Image.new("RGB", size, paper)
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(22)
    for top in range(10, size[1], 70):
        draw.ellipse((15, top, 60, top + 45), tuple(random.randrange(256) for _ in range(3)))
        draw.text((80, top + 8), _words(random, random.randint(3, size[0] // 70)), ink, font)
    return page


def _words(random: Random, count: int) -> str:
    return " ".join("".join(random.choices(string.ascii_lowercase, k=random.randint(2, 7))) for _ in range(count))


EDITS: dict[str, Callable[[Image.Image, Random], Image.Image]] = {
    "cropped": _cropped,
    "captioned": _captioned,
    "mirrored": lambda frame, _: ImageOps.mirror(frame),
    "in a player": _in_a_player,
    "on a phone": _on_a_phone,
    "EXIF turn": _turned,
    "mixed": _mixed,
    "rearranged": _rearranged,
}
