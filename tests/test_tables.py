import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squareon.core.errors import TableError
from squareon.io.tables import SEPARATORS, TableReader, open_table

COLUMNS = ["file", "label"]


def create_reader(text, **options):
    return TableReader(io.StringIO(text, newline=""), COLUMNS, name="t.csv", **options)


@pytest.mark.parametrize(
    "content",
    [
        b"file,label\ncaf\xe9.jpg,1\nb.jpg,0\n",
        b"\xef\xbb\xbfFILE;Label\r\ncaf\xe9.jpg;1\r\n;\r\nb.jpg;0",
        b"file\tlabel\rcaf\xe9.jpg\t1\r\rb.jpg\t0\r",
        b'Labels, by file\n\nfile, label\ncaf\xe9.jpg, "1"\nb.jpg, 0,,\n',
        b"file;label;\ncaf\xe9.jpg;1\nb.jpg;0;\n",
        b"file,label\ncaf\xe9.jpg,1\n\xef\xbb\xbffile,label\nb.jpg,0\n",
    ],
)
def test_reader_accepts_dialect(tmp_path, content):
    (path := tmp_path / "t.csv").write_bytes(content)
    with open_table(path) as file:
        reader = TableReader(file, COLUMNS, name=path)
        indices = [reader.get_column_index(column) for column in COLUMNS]
        rows = [[cells[index] for index in indices] for cells in reader]
    assert rows == [["caf\udce9.jpg", "1"], ["b.jpg", "0"]]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ('file,label\n"a\nb",1\nc\n', "line 4: 1 cells under 2 columns"),
        ("title\nfile,label\na,0,5\n", "line 3: more cells than names"),
        ('file,label\na,1\n"b,1\nc,1\n', "line 3: a quotation mark is never closed"),
        ("file,score\na,1\n", "no columns named 'label'; its header has 'file', 'score'"),
        ("file,label,Label\na,1,1\n", "2 columns named 'label'"),
        ("file,label\n".encode("utf-16").decode(errors="surrogateescape"), "not UTF-8"),
        ("", "no columns named 'label'"),
    ],
)
def test_reader_error_names_cause(text, expected_message):
    with pytest.raises(TableError, match=expected_message):
        reader = create_reader(text)
        reader.get_column_index("label")
        list(reader)


def test_lenient_reader_pads_short_rows():
    assert list(create_reader("file,label\na\n", lenient=True)) == [["a", ""]]


def test_reader_does_not_read_ahead_of_complete_header():
    lines = iter(["title\n", "file,label\n", "a,1\n", "b,0\n"])
    assert next(iter(TableReader(lines, COLUMNS, name="t.csv"))) == ["a", "1"]
    assert list(lines) == ["b,0\n"]


@settings(derandomize=True, max_examples=50)
@given(
    st.lists(st.tuples(st.text(' ,;"\r\nx'), st.sampled_from("01")).map(list)),
    st.sampled_from(SEPARATORS),
)
def test_reader_inverts_csv_writer(rows, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([COLUMNS, *rows])
    assert list(create_reader(text.getvalue())) == rows
