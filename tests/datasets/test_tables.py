import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from msvsm.errors import DataError
from msvsm.support.tables import read_table
from msvsm_datasets import tables
from msvsm_datasets.tables import read_json, read_records

LABELS = {"VideoID": tables.WHOLE, "label": "[ESX]|-1"}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def values(path):
    return [(row.text("query_id"), row.seconds("ref_start")) for row in read_table(path, ("query_id", "ref_start"))]


def clock(seconds):
    return f"{int(seconds // 3600)}:{int(seconds // 60 % 60):02}:{seconds % 60:05.2f}"


@given(
    rows=st.lists(st.tuples(st.text('ab,;"|\n é', max_size=6).map("x{}y".format), st.integers(0, 10**6)), max_size=5),
    header=st.sampled_from([("query_id", "ref_start"), ("Query ID", "Reference Start"), ("QUERY-ID", " refStart ")]),
    separator=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    above=st.sampled_from(["", "\ufeff", "Results, run 3\n\n", "sep=;\n"]),
    spelled=st.sampled_from([str, clock, lambda seconds: str(seconds).replace(".", ",")]),
    swapped=st.booleans(),
)
def test_any_way_of_saving_a_table_gives_its_values(
    saved, rows, header, separator, newline, quoting, above, spelled, swapped
):
    lines = [(*header, "notes")]
    for name, quarters in rows:
        lines += [(name, spelled(quarters / 4), ""), ("", "", "")]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=newline, quoting=quoting)
    writer.writerows(line[::-1] if swapped else line for line in lines)
    assert values(saved(above + text.getvalue())) == [(name, quarters / 4) for name, quarters in rows]


@given(st.binary(max_size=60) | st.text('1,;:."\n\r -enaif\0', max_size=40).map(str.encode))
def test_any_bytes_are_read_or_refused_by_name(saved, tail):
    path = saved(b"query_id,ref_start\n" + tail)
    for read in (values, lambda path: list(read_records(path, LABELS)), lambda p: read_json(p, dict)):
        try:
            read(path)
        except DataError as error:
            assert str(error).startswith(str(path))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a,soon", "line 3: ref_start should be a number, not 'soon'"),
        ("a,nan", "line 3: ref_start should be a number"),
        ("a,1e999", "line 3: ref_start should be a number"),
        ("a,1:75", "line 3: ref_start should be seconds or H:MM:SS"),
        ('a,"1,234"', "line 3: ref_start '1,234' could be thousands or decimals"),
        ("a", "line 3: ref_start is missing"),
        ("a,1,5", "line 3: 3 values under 2 column names"),
    ],
)
def test_a_malformed_row_is_named_with_its_line(saved, line, cause):
    with pytest.raises(DataError, match=cause):
        values(saved(f"query_id,ref_start\nb,2\n{line}\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"query_id,start\n", "no column named ref_start"),
        (b"", "no column named query_id, ref_start"),
        (b"query_id,ref_start,Ref Start\n", "two columns are named ref_start"),
        ("query_id,ref_start\n".encode("utf-16"), "not UTF-8"),
        (b"x" * 200_000, "longer than the limit"),
    ],
    ids=range(5),
)
def test_an_unusable_file_is_refused_with_the_cause(saved, content, cause):
    with pytest.raises(DataError, match=cause):
        values(saved(content))


def test_a_file_past_the_limit_is_refused_unread(saved, monkeypatch):
    monkeypatch.setattr("msvsm.support.tables.MAX_BYTES", 10)
    with pytest.raises(DataError, match="larger than the limit"):
        values(saved("query_id,ref_start\n"))


def test_files_joined_end_to_end_read_as_one(saved):
    assert values(saved("query_id,ref_start\na,1\nquery_id,ref_start\nb,2\n")) == [("a", 1), ("b", 2)]


@given(
    records=st.lists(st.tuples(st.integers(0, 9999).map(str), st.sampled_from(["E", "x", "-1"])), min_size=1),
    separator=st.sampled_from([" ", "\t", ",", ";", " \t ", ", "]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    above=st.sampled_from(["", "\ufeff", "VideoID label\n"]),
    after=st.sampled_from(["", "\t\tDissimilar\tX"]),
)
def test_any_way_of_typing_records_gives_their_values(saved, records, separator, newline, above, after):
    path = saved(above + newline.join(separator.join(record) + after for record in records))
    assert [tuple(row.cells.values()) for row in read_records(path, LABELS)] == records


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1 E\nsee above", "line 2: 'see' is not a VideoID"),
        ("l E\n2 S", "line 1: 'l' is not a VideoID"),
        ("# a note\n#REF! E", "line 2: '#REF!' is not a VideoID"),
        ("\n", "it is empty"),
        ("1\n", "line 1: label is missing"),
        ("a b", "line 1: no line of this file holds"),
    ],
)
def test_a_faulty_record_never_passes_for_a_title(saved, content, cause):
    with pytest.raises(DataError, match=cause):
        list(read_records(saved(content), LABELS))


@pytest.mark.parametrize(
    ("start", "score", "meant"),
    [("390,125", "0,875", 390.125), ("390.125", "0.875", 390.125), ("1,029.5", "1", 1029.5), ("1.029,5", "1", 1029.5)],
)
def test_the_rest_of_a_row_settles_what_a_comma_means(saved, start, score, meant):
    assert values(saved(f"query_id;ref_start;score\na;{start};{score}")) == [("a", meant)]


def test_a_point_among_decimal_commas_is_ambiguous(saved):
    with pytest.raises(DataError, match="could be thousands or decimals"):
        values(saved("query_id;ref_start;score\na;1.029;0,5"))


def test_json_of_the_wrong_shape_is_named_with_its_place(saved):
    with pytest.raises(DataError, match="at /7/1: Input should be a valid integer"):
        read_json(saved('{"7": [1, "two"]}'), dict[int, list[int]])
