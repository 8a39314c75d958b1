import io
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageOps

from footage import frame_at, scene, write_scene, write_video
from msvsm import Index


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
    screen = Image.effect_noise((40, 30), 60).resize((400, 300)).convert("RGB")
    screen.paste(frame(), (160, 60))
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
