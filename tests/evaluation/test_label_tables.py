import hashlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from squareon.core.errors import TableError
from squareon.evaluation.labels import LabelTable
from squareon.evaluation.photos import find_photo_paths
from squareon.evaluation.sources import Selection, read_table_measures
from squareon.evaluation.table import Table
from squareon.io.cells import format_csv_line


@pytest.fixture(scope="module")
def write_table(tmp_path_factory):
    def write(content):
        path = tmp_path_factory.getbasetemp() / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def read_scores(path):
    """Each photo's name, ratings and score."""
    labels = LabelTable(path, measure_columns=["score"])
    measures = read_table_measures(
        labels.table, Selection(score_columns=["score"]), labels.merge_rows
    )
    return [(p.rows[0].file, p.ratings, measures["score"].scores[p.index]) for p in labels.photos]


@pytest.mark.parametrize(
    "text",
    [
        "file,label,score\na,0.8,0.25\nb,1,0.5",
        "\ufeffFile;LABEL;Score\r\na;0,8;0,25\r\nb;1;0,5\r\n;;\r\n",
        'Labels, May\n\n,,\nfile, label , score\n\na, "0,8", .25\nb,1.0,5e-1,\n',
        "sep=;\nscore;file;label\r25%;a;80 %\rscore;file;label\r50%;b;100%\r",
        "\tfile\tlabel\tscore\n\ta\t0.8\t0.25\n\tb\t1\t0.5\n",
        'file,label,score,note\na,0.8,0.25,"two\nlines"\nb,1,0.5,"a 5"" print\nof b"\n',
    ],
)
def test_table_dialects_give_same_rows(write_table, text):
    assert read_scores(write_table(text)) == [("a", [0.8], 0.25), ("b", [1], 0.5)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        ("file,label,score\n\na,8,1", "line 3: 'label' must be a number from 0 to 1, not '8'"),
        ("file,label,score\na,1,good", "line 2: 'score' must be a number"),
        ("file,label,score\na,0,8,1", "line 2: more cells than names"),
        ('file,label,score\n"a,1,1\nb,1,1\n', "line 2: a quotation mark is never closed"),
        ("file,label,score\na,1,1\nAverage,1,1", "line 3: the row 'Average'"),
        ("file,grade,score\na,1,1", "no columns named 'label'; its header has 'file', 'grade'"),
        ("label,Label,score\n1,1,1", "2 columns named 'label'"),
        ("id,rater,label,score\na,Al,1,1", "no columns named 'file'"),
        ("file,label,score\na,,1", "no row with a label"),
        ("file,rater,label,score\na,Al,1,1\na,al,0,1", "line 3: 'a' has another rating by 'Al'"),
        ("file,rater,label,score\na,Al,1,1\na,Bo,1,0", "line 3: 'a' has another score on line 2"),
        ("file,rater,label,score\na,é,1,1".encode("cp1252"), "line 2: not UTF-8"),
        ("file,label,score\na,1,85", "not '85'; for other scales, add --any-scale"),
        ("file,label,score\na,1,", "'score' is empty"),
    ],
)
def test_invalid_table_error_names_cause(write_table, text, message):
    with pytest.raises(TableError, match=re.escape(message)):
        read_scores(write_table(text))


def test_photo_is_found_by_hash_under_any_name(write_table, samples):
    sha256 = hashlib.sha256((samples / "square.jpg").read_bytes()).hexdigest()
    rows = f"leaning.jpg,Al,1,{sha256.upper()}\nbatch/old.jpg,Bo,0,{sha256}"
    labels = LabelTable(write_table(f"file,rater,label,sha256\n{rows}"))
    assert [photo.ratings for photo in labels.photos] == [[1, 0]]
    assert find_photo_paths(labels, samples) == [samples / "square.jpg"]


@pytest.mark.parametrize(
    ("row", "message"),
    [("gone.jpg,1,", "there is no photo 'gone.jpg'"), ("square.jpg,1,abc", "its sha256 differs")],
)
def test_missing_photo_raises(write_table, samples, row, message):
    with pytest.raises(TableError, match=f"line 2: .*{message}"):
        find_photo_paths(LabelTable(write_table(f"file,label,sha256\n{row}")), samples)


@pytest.mark.parametrize(("invert", "expected"), [(False, [1, 0, 1, 0]), (True, [0, 1, 0, 1])])
def test_binary_labels(write_table, invert, expected):
    labels = LabelTable(write_table("label\nYes\nno\nTRUE\nfail"), invert_labels=invert)
    assert [photo.label for photo in labels.photos] == expected


def test_unicode_spaces_split_no_photo_and_no_group(write_table):
    text = "file,rater,label,site\na b,Al,1,New York\na\xa0b,Bo,0,NEW\xa0YORK"
    groups = LabelTable(write_table(text), group_column="site").split_by_group()
    assert {name: [p.ratings for p in groups[name]] for name in groups} == {"New York": [[1, 0]]}


def test_ambiguous_thousands_separator_raises(write_table):
    assert Table(write_table("a;b\n1,234;\n0,5;"), ["a"]).get_numbers("a").tolist() == [1.234, 0.5]
    with pytest.raises(TableError, match="line 2: '1,234' is ambiguous"):
        Table(write_table("a;b\n1,234;\n987;"), ["a"]).get_numbers("a")


@given(st.lists(st.text("=+-@'\",;\n é[", max_size=6), min_size=1), st.sampled_from(",;\t"))
def test_file_names_round_trip(write_table, stems, separator):
    files = [f"{stem}.jpg".strip() for stem in stems]
    rows = [("file", "label"), *((file, 0.5) for file in files)]
    table = Table(write_table("".join(format_csv_line(row, separator) for row in rows)), rows[0])
    assert table.get_file_names() == files


@given(st.text('01.,;"\n\r\0a%', max_size=30))
def test_arbitrary_text_is_read_or_raises_table_error(write_table, text):
    try:
        photos = read_scores(write_table(f"label,score\n{text}"))
    except TableError as error:
        assert "table.csv" in str(error)
    else:
        assert all(0 <= rating <= 1 for _, ratings, _ in photos for rating in ratings)
