import csv
import io
import json
from pathlib import Path

import pytest
from thumbs import TOML, Noise, films, places

from msvsm import ConfigError, DataError, Index, StorageError, compare, load_config


@pytest.fixture
def catalogue(video):
    video("assets/media/a.mp4", (1, 0, 4)), video("assets/media/b.mp4", (2, 0, 4))
    video("query.mp4", (1, 0, 4), (2, 0, 4))
    return Path("assets/list.csv")


def test_a_manifests_values_come_back_as_text_in_every_format(msvsm, catalogue):
    catalogue.write_text('Assets\n\nPath;ID;Owner;Start\nmedia\\a.mp4;=1+1;"@Hill; Dale";-5\n;;;\nmedia/b.mp4;;;\n')
    assert msvsm("index", "--manifest", catalogue, "--index", "index", "--config", TOML)[0] == 0
    search = "search", "query.mp4", "--index", "index", "--format"
    columns, b = ["ref_id", "ref_owner", "ref_manifest_start"], str(Path("assets/media/b.mp4").absolute())
    as_csv, as_json = csv.DictReader(io.StringIO(msvsm(*search, "csv")[1])), json.loads(msvsm(*search, "json")[1])
    assert [[row[name] for name in columns] for row in as_csv] == [["'=1+1", "'@Hill; Dale", "-5"], [b, "", ""]]
    assert [[row[name] for name in columns] for row in as_json] == [["=1+1", "@Hill; Dale", "-5"], [b, "", ""]]
    for kind in "table", "edl", "otio":
        assert all(value in msvsm(*search, kind)[1] for value in ("=1+1", "@Hill; Dale", "a.mp4"))


def test_an_id_outlasts_indexing_again_and_a_move_until_a_manifest_changes_it(index, catalogue):
    catalogue.write_text("path,id\nmedia/a.mp4,A\nmedia/gone.mp4,G\n")
    assert [Path(problem.path).name for problem in index.add(manifest=catalogue).problems] == ["gone.mp4"]
    Path("assets/media/a.mp4").rename("assets/media/c.mp4")
    index.add("assets")
    assert (index.search("query.mp4")[0].ref_id, Path(index.search("query.mp4")[0].ref_path).name) == ("A", "c.mp4")
    catalogue.write_text("path,owner\nmedia,Hill\n")
    assert not index.add(manifest=catalogue).described
    assert [match.ref_columns for match in index.search("query.mp4")] == [{"owner": "Hill"}] * 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,id\na,1", "no column named path"),
        ("path,,id\na,Hill,1", "no name"),
        ("path,id\n", "lists no file"),
        ("path,id\n,1", "line 2: path is missing"),
        ("path,id\nmedia/a.mp4,1\n./media/a.mp4,2", "line 3: .* a second time"),
    ],
)
def test_a_bad_manifest_is_refused_before_anything_is_written(index, catalogue, text, cause):
    catalogue.write_text(text)
    with pytest.raises(DataError, match=cause):
        index.add(manifest=catalogue)
    assert not index.path.exists()


def test_several_indexes_answer_as_one_that_holds_it_all(index):
    query = Noise("query", ((1, 0, 4), (2, 1, 5), (3, 0, 6)))
    index.add(films(3)), Index("a", TOML, jobs=0).add(films(2)), Index("b", TOML, jobs=0).add(films(2, first=2))
    both = Index(["a", "b"], jobs=0)
    assert both.search(query) == index.search(query) and len(both.search(query)) == 3
    with pytest.raises(StorageError, match="open each by itself"):
        both.add(films(1))
    with pytest.raises(StorageError, match="typo: no index"):
        Index(["a", "typo"], jobs=0).search(query)
    Index("other", load_config(TOML, {"detectors.picture.side": 4}), jobs=0).add(films(1))
    with pytest.raises(ConfigError, match="side"):
        Index(["a", "other"], jobs=0).search(query)


def test_bytes_and_open_files_stand_for_paths_and_each_query_has_a_status(index, video):
    a, b = (Path(video(f"{seed}.mp4", (seed, 0, 4))).read_bytes() for seed in (1, 2))
    with Path("1.mp4").open("rb") as file:
        assert index.add(file).described == ["1.mp4"]
    uploads = [io.BytesIO(), io.BytesIO(b)]
    uploads[0].write(a)
    uploads[0].name = uploads[1].name = "upload"
    found = index.search([*uploads, b"no video", Noise("cut", ((7, 0, 4),), damage="cut short")])
    assert places(found) == [("upload", "1.mp4", 0, 4, 0, 4)]
    assert sorted((name[:7], status) for name, status in found.statuses.items()) == [
        ("bytes-" + found.problems[0].path[6], "unreadable"),
        ("cut", "partly read"),
        ("upload", "copied"),
        ("upload-", "clean"),
    ]
    assert len(compare(a, io.BytesIO(a), TOML, jobs=0)) == 1
    with Path("1.mp4").open() as text, pytest.raises(TypeError, match="'rb'"):
        index.search(text)


def test_a_manifests_columns_may_be_named_in_any_script(msvsm, catalogue):
    catalogue.write_text("path,Proprie\u0301taire,所有者,releaseDate,मालिक\nmedia/a.mp4,a,b,c,d\n", encoding="utf-8")
    assert msvsm("index", "--manifest", catalogue, "--index", "index", "--config", TOML)[0] == 0
    [match] = Index("index", jobs=0).search("query.mp4")
    assert match.ref_columns == {"propriétaire": "a", "所有者": "b", "release_date": "c", "मालिक": "d"}
