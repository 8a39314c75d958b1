import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps

from footage import frame_at, scene, speaker, write_scene, write_video
from msvsm import Index
from msvsm.records import WHOLE_FRAME
from msvsm.verifiers.pixels.sighting import Reel, Sighting
from msvsm.verifiers.pixels.sighting_fit import COARSE, ROUGH, Picture
from msvsm.verifiers.pixels.sighting_odds import is_distinct


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    folder = tmp_path_factory.mktemp("films")
    write_scene(folder / "moving.mp4", (1, 0, 8), sound=False)
    write_video(folder / "slides.mp4", scene(2, 0, 1) + [frame_at(3, 0)] * 48 + scene(2, 4, 5))
    index = Index(folder / "index", jobs=0)
    index.add(folder)
    return index


def frame(seed=1, time=5.5):
    return Image.fromarray(frame_at(seed, time))


def captioned():
    ImageDraw.Draw(picture := frame()).text(
        (40, 85), "WHERE IS THIS FROM", "white", stroke_width=1, stroke_fill="black"
    )
    return picture


def on_a_screen():
    noise = np.random.default_rng(0).normal(128, 60, (30, 40)).clip(0, 255).astype(np.uint8)
    screen = Image.fromarray(noise).resize((400, 300)).convert("RGB")
    screen.paste(frame(), (160, 60))
    return screen


def under_bars():
    draw = ImageDraw.Draw(picture := frame().resize((640, 360)))
    for top in 0, 270:
        draw.rectangle((0, top, 640, top + 64), "black")
        draw.text((320, top + 32), "WHERE IS THIS FROM", "white", anchor="mm", font_size=40)
    return picture


def on_a_phone():
    draw = ImageDraw.Draw(screen := Image.new("RGB", (400, 900), "white"))
    for top in range(0, 900, 40):
        draw.text((10, top), "Someone wrote a comment here", "black", font_size=20)
    screen.paste(frame().resize((400, 225)), (0, 270))
    return screen


def turned():
    picture = frame().rotate(90, expand=True)
    picture.getexif()[ExifTags.Base.Orientation] = 6
    return picture


@pytest.mark.parametrize(
    ("make", "kind", "expected"),
    [
        (lambda: frame().crop((0, 0, 192, 76)), "JPEG", {"ref_box": pytest.approx((0, 0, 1, 0.7), abs=0.04)}),
        (lambda: ImageOps.mirror(frame()).convert("RGBA"), "WEBP", {"mirrored": True, "inset": False}),
        (on_a_screen, "PNG", {"query_box": pytest.approx((0.4, 0.2, 0.88, 0.56), abs=0.03), "inset": True}),
        (lambda: Image.fromarray(np.asarray(frame().convert("L"), np.uint16) << 8), "PNG", {}),
        (captioned, "JPEG", {}),
        (lambda: ImageOps.pad(frame(), (192, 400)), "PNG", {"inset": False}),
        (lambda: frame().rotate(90, expand=True), "PNG", {}),
        (lambda: frame().rotate(270, expand=True), "PNG", {}),
        (under_bars, "JPEG", {"query_box": (0, 0, 1, 1)}),
        (on_a_phone, "PNG", {"query_box": pytest.approx((0, 0.3, 1, 0.55), abs=0.01)}),
        (turned, "JPEG", {"query_box": (0, 0, 1, 1)}),
    ],
)
def test_an_edited_frame_is_found_at_its_moment(films, make, kind, expected):
    picture, file = make(), io.BytesIO()
    picture.save(file, kind, exif=picture.getexif())
    [match] = films.search(file)
    assert (Path(match.ref_id).name, match.query_span) == ("moving.mp4", (0, 0))
    assert match.ref_span == pytest.approx((5.5, 5.5), abs=0.6 if "ref_box" in expected else 0.2)
    assert {name: getattr(match, name) for name in expected} == expected


def test_another_take_before_the_same_wall_is_not_the_picture():
    take = speaker(1, 6)
    # Such a simple face comes back to nearly the same pose, so this is one that the take does not have.
    other = max(speaker(2, 6), key=lambda one: min(cv2.norm(one, known) for known in take))
    index = Index("index", jobs=0)
    index.add(write_video("take.mp4", take))
    Image.fromarray(take[40]).save("ours.png"), Image.fromarray(other).save("other.png")
    [match] = index.search(["ours.png", "other.png"])
    assert match.query_id == "ours.png" and match.ref_span == pytest.approx((40 / 12, 40 / 12), abs=0.2)


@pytest.mark.parametrize("seed", range(4))
def test_a_known_zoom_shift_and_tone_are_recovered(seed):
    rng, known = np.random.default_rng(seed), frame_at(seed, 1)
    (left, top), (right, bottom) = rng.integers(4, 20, 2), [192, 108] - rng.integers(4, 20, 2)
    picture = Picture((0.7 * known[top:bottom, left:right] + 30).astype(np.uint8))
    width, height = right - left, bottom - top
    truth = np.array([[192 / width, 0, -left / width], [0, 108 / height, -top / height], [0, 0, 1]])
    reel = Reel(np.arange(2.0), [np.asarray(Image.fromarray(one).convert("L")) for one in (frame_at(seed, 5), known)])
    rough = truth + np.array([[0.03, 0, -0.02], [0, -0.03, 0.02], [0, 0, 0]])
    found = Sighting(picture, WHOLE_FRAME, rough, reel).settled(ROUGH, 4).settled(COARSE, 4)
    assert found.at == 1 and found.homography == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize(("width", "fills", "expected"), [(192, 1, True), (96, 1, False), (192, 0.15, False)])
def test_one_edge_or_a_speck_is_no_evidence(width, fills, expected):
    known = np.array(frame().convert("L"))
    if width < 192:
        known[:, :width], known[:, width:] = 40, 200
    size = round(192 / fills), round(108 / fills)
    picture = Picture(np.asarray(Image.fromarray(known).crop((0, 0, *size))))
    laid = Sighting(picture, WHOLE_FRAME, np.diag([fills, fills, 1.0]), Reel(np.zeros(1), [known])).settled(COARSE, 2)
    assert is_distinct(laid._replace(misfits=np.ones(1))) == expected


def test_a_slide_gives_all_the_time_that_it_is_shown(films):
    frame(3, 0).save("slide.png")
    [match] = films.search("slide.png")
    assert match.still and match.ref_span == pytest.approx((1, 5), abs=0.4)


def test_a_folder_names_each_picture_that_is_from_elsewhere_or_unreadable(films, msvsm):
    Path("in").mkdir(), frame().save("in/ours.png"), frame(9).save("in/other.jpg")
    Image.new("L", (1, 1)).save("in/dot.png")
    Path("in/half.png").write_bytes(Path("in/ours.png").read_bytes()[:2000])
    Path("in/phone.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(99))
    assert {Path(name).stem: status for name, status in films.search("in").statuses.items()} == {
        "ours": "copied",
        **dict.fromkeys(["other", "dot"], "clean"),
        **dict.fromkeys(["half", "phone"], "unreadable"),
    }
    code, out, err = msvsm("search", "in/half.png", "--index", films.path)
    assert (code, out) == (3, "") and "half.png: not readable as a picture" in err
    assert "not indexed" in Index("other", jobs=0).add("in/ours.png").problems[0].cause
