import csv
import datetime
import pickle
import tempfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftgauge.core import limits
from shiftgauge.core.errors import InputError
from shiftgauge.data import column_kinds, open_data, table_files
from shiftgauge.data.tables import TableFile

CLEAN = "age,dose,city,label\n31,1.5,Oslo,NA\n40,-2.25,Århus,007\n,1.234,#1,true\n"
FRAME = pd.DataFrame({"age": [31, 40, np.nan], "dose": [1.5, -2.25, 1.234], "city": ["Oslo", "Århus", "#1"]})
LABELS = ["NA", "007", "true"]
KINDS = {"age": "number", "dose": "number", "city": "text"}


@pytest.fixture
def write(tmp_path):
    def written(content, name="t.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return written


def everything(data):
    return data.rows.take(np.arange(len(data.rows)))


SAVED = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Ward report\n\n" + CLEAN,
    "title and crlf": ("Ward report\n\n\n" + CLEAN).replace("\n", "\r\n"),
    "padded title": "Ward report,,,\nSaved,2024,,\n,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 1).replace("007\n", "007\r"),
    "title with other line ends": "Ward report\r\n\r\n" + CLEAN,
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "lines of spaces": "  \n" + CLEAN.replace("\n", "\n \t\n") + "  ",
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"\n"","","",""',
    "header case": CLEAN.replace("age,dose,city,label", "AGE, Dose ,City,Label"),
    "reordered": "label,x,city,dose,age,x\nNA,NaN,Oslo,1.5,31,\n007,?,Århus,-2.25,40,\ntrue,,#1,1.234,,\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_saved_another_way_gives_the_clean_result(write, way):
    data = open_data(write(SAVED[way]), columns=dict.fromkeys(KINDS))
    pd.testing.assert_frame_equal(everything(data), FRAME)
    assert data.labels.tolist() == LABELS


@pytest.mark.parametrize("held", [0, 10**6])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "jsonl"])
def test_every_format_gives_the_frame_that_pandas_saved(tmp_path, monkeypatch, suffix, held):
    monkeypatch.setattr(table_files, "_HELD_BYTES", held)
    frame = FRAME.assign(
        n=[1, 2, 3], ok=[True, False, True], maybe=[True, np.nan, False], s=["a", np.nan, "NA"]
    )
    saved, path = frame.assign(label=LABELS, ward=["01", "1", ""]), tmp_path / f"t.{suffix}"
    if suffix == "jsonl":
        saved.to_json(path, orient="records", lines=True)
    else:
        getattr(saved.set_axis([9, 4, 7]), "to_excel" if suffix == "xlsx" else f"to_{suffix}")(path)
    data = pickle.loads(pickle.dumps(open_data(path, extras=["Ward"])))
    pd.testing.assert_frame_equal(data.rows.take(np.array([2, 0, 1, 2])), frame.iloc[[2, 0, 1, 2]])
    assert (data.labels.tolist(), data.extras["Ward"].tolist()) == (LABELS, ["01", "1", ""])


def test_two_columns_of_decimal_commas_keep_their_header(write):
    assert everything(open_data(write("a;b\n1,5;2,5\n3,5;4,5\n"))).to_dict("list") == {
        "a": [1.5, 3.5],
        "b": [2.5, 4.5],
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "1,2,x,y,z\n", "Line: 5.*Expected Number of Columns: 4 Found: 5"),
        (CLEAN + "1,2\n3,4,x,y\n", "Line: 5.*Found: 2"),
        (CLEAN + '1,2,"x,y\n', "Close the quote"),
        (CLEAN + " \n1,2\r\n", "Line: 6.*Found: 2"),
        ('a\tb\nx\t"so good\ny\tfine\nz\tthe 5"\n', "opens on line 2"),
        ('text,label\nfine,pos\n"so good,pos\r\n\nthe 5",neg\n', "opens on line 3"),
        ("n;text\n" + "1;a\n" * 300 + '302;"b\n303;c"\n', "opens on line 302"),
        pytest.param("a,b\n1," + "x" * 4_000_100 + "\n", "may have 4,000,000 bytes", id="long row"),
        pytest.param("a,b\n" + "1,x\n" * 300 + "1," + "x" * 4_000_100, "may have 4,000", id="late long row"),
        (CLEAN.encode("latin-1"), "UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "Expected column names in row 1"),
        ('a,b\n"1,234",1\n5,2\n', "line 2, column 'a'.*'1,234'.*thousands"),
        ("a;b\n1.234;1,5\n5;2\n", r"line 2, column 'a'.*'1\.234'"),
        ("a;b\n1.234;1\n5;2\n", r"line 2, column 'a'.*'1\.234'"),
        ('a,b\n1.5,"x\ny"\n\n2.5,x\n"1,234.5",x\n', "line 6, column 'a'"),
        ("a,b\nkg,cm\n1.5,2\n2.5,3\n", "line 2, column 'a'.*'kg'"),
        ("a,b\n1,2\n#DIV/0!,3\n", "line 3, column 'a'"),
        ("a,a\n1,2\n", "2 columns named 'a'"),
        ("a,b\n", "no rows"),
        ("label\ncat\n", "no column for the model"),
        ("\n\n", "no header"),
        ("", "is empty"),
    ],
)
def test_a_csv_that_could_be_misread_is_refused(write, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        open_data(write(content))
    assert "t.csv" in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('n\ttext\n1\t"so good\n2\tthe 5"\n3\t"Up" is fine\n', ['"so good', 'the 5"', '"Up" is fine']),
        ('n\ttext\n1\t"a\nb"\n2\t"c\t""d"""\n', ["a\nb", 'c\t"d"']),
        ('text,label\n"Dear Jo, hello\nGoodbye",pos\r\nx,neg\n', ["Dear Jo, hello\nGoodbye", "x"]),
        ('n,text\n1,"Sum\n3,50"\n2,"a\r\n \nb"\n3,"c\nd"\n \n', ["Sum\n3,50", "a\r\n \nb", "c\nd"]),
    ],
)
def test_quotes_and_line_breaks_in_texts_are_kept(write, content, texts):
    assert everything(open_data(write(content), text_column="text")) == texts


def test_the_copy_of_an_untidy_file_goes_with_the_table(write, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    table = TableFile(write(SAVED["lines of spaces"]))
    assert (len(table), table.locate(1), len(list(scratch.iterdir()))) == (3, "line 6", 1)
    del table
    assert not list(scratch.iterdir())


def test_a_type_depends_on_every_row(write, monkeypatch):
    monkeypatch.setattr(table_files, "_HELD_BYTES", 0)
    path = write("a,b,c\n" + "1,007,3\n" * 40_000 + "1.5,B7,\n")
    first = open_data(path).rows.take(np.array([0]))
    pd.testing.assert_frame_equal(first, pd.DataFrame({"a": [1.0], "b": ["007"], "c": [3.0]}))
    with pytest.raises(InputError, match="line 40,002, column 'b': cannot read 'B7' as a number"):
        open_data(path, columns={"b": "number"})
    table = TableFile(path)
    assert len(table) == 40_001
    assert pd.concat(table.select({"a": None}).chunks()).index.tolist() == list(range(40_001))
    assert table.texts(["B"])["B"][[0, -1]].tolist() == ["007", "B7"]


def test_cells_are_read_as_the_kinds_that_the_model_knew(write):
    known = pd.DataFrame({"code": ["007"], "ok": [True], "day": pd.to_datetime(["2024-03-01"]), "n": [7]})
    path = write("n,day,ok,code\n007,2024-03-01,TRUE,007\n")
    read = everything(open_data(path, columns=column_kinds(known)))
    assert read.to_dict("list") == known.to_dict("list")
    with pytest.raises(InputError, match="'01/02/03' as a date"):
        open_data(write("day\n01/02/03\n"), columns={"day": "date"})
    with pytest.raises(InputError, match="'1_2' as a number"):
        open_data(write("n\n1_2\n"), columns={"n": "number"})
    with pytest.raises(InputError, match="no column 'code'"):
        open_data(write("n\n1\n"), columns={"code": None})


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame({"a": np.float32([0.1, np.nan]), "b": np.int16([1, 2]), "c": ["007", "8"]})
    frame.assign(gaps=pd.array([1, None]), label=[1.0, np.nan]).to_parquet(tmp_path / "t.parquet")
    data = open_data(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(everything(data), frame.assign(gaps=[1, np.nan]))
    assert data.labels.tolist() == ["1", ""]


def test_a_workbook_may_have_a_cover_a_title_and_empty_rows(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["Cover"])
    sheet = book.create_sheet()
    for row in ([], ["Report"], ["day", "n"], [datetime.date(2024, 3, 1), 2], [], [None, "few"]):
        sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    assert column_kinds(everything(open_data(path))) == {"day": "date", "n": "text"}
    with pytest.raises(InputError, match="row 6, column 'n'"):
        open_data(path, columns={"n": "number"})
    with pytest.raises(InputError, match=r"sheet 'Sheet1'.* has no column 'm'"):
        open_data(path, columns={"m": None})
    monkeypatch.setattr(limits, "SHEET_BYTES", path.stat().st_size)
    with pytest.raises(InputError, match="bytes when unpacked"):
        open_data(path)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('review,label\n"a, b",x\n,y\nNA,z\n', {}),
        ('review\n"a, b"\n""\nNA\n', {}),
        ('id,review\n1,"a, b"\n2,\n3,NA\n', {"modality": "text"}),
        ('who,review\nx,"a, b"\ny,\nz,NA\n', {"text_column": "Review"}),
    ],
)
def test_a_column_of_strings_is_text(write, content, options):
    data = open_data(write(content), **options)
    assert (data.modality, everything(data)) == ("text", ["a, b", "", "NA"])


def test_two_columns_of_strings_are_not_guessed_between(write):
    with pytest.raises(InputError, match="text_column"):
        open_data(write("who,review\nx,y\n"), modality="text")


@pytest.mark.parametrize("content", ["a,b\n1,2\n", "a,label,b,label\n1,x,2,y\n"])
def test_absent_or_doubled_labels_are_no_error(write, content):
    data = open_data(write(content))
    assert (data.labels, list(everything(data))) == (None, ["a", "b"])


def test_names_and_paths_are_taken_literally(tmp_path):
    folder = tmp_path / "b=2"
    folder.mkdir()
    for number, name in enumerate(["it's [1]*.csv", "it's 1.csv"]):
        (folder / name).write_text(f"""a,"x""); DROP '"\n{number},5\n""")
    assert everything(open_data(folder / "it's [1]*.csv")).to_dict("list") == {"a": [0], "x\"); DROP '": [5]}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.parquet", CLEAN, "whole .parquet file"),
        ("t.xlsx", CLEAN, "not really an .xlsx"),
        ("t.jsonl", '{"a": 1}\n{"a": ', "one JSON object a line"),
        ("t.jsonl", '{"a": 1}\n{"A": 2}\n', "letter case"),
        ("t.jsonl", '{"a": 1.5}\n\n{"a": 2.5}\n{"a": "x"}\n', "line 4, column 'a'"),
        ("t.pdf", CLEAN, "Cannot tell how to read"),
    ],
)
def test_a_file_of_the_wrong_kind_is_refused_by_name(write, name, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        open_data(write(content, name))
    assert name in str(refusal.value)


@pytest.mark.parametrize(("path", "cause"), [("absent.csv", "no file"), ("file:///t.csv", "Download it")])
def test_only_a_file_that_exists_is_read(path, cause):
    with pytest.raises(InputError, match=cause):
        open_data(path)


@pytest.mark.parametrize(
    ("limit", "cause"), [("ROWS", "3 rows"), ("COLUMNS", "4 columns"), ("STREAMED_BYTES", "bytes")]
)
def test_a_table_past_a_limit_is_refused(write, monkeypatch, limit, cause):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match=f"{cause}, and the limit is 2"):
        open_data(write(CLEAN))


TEXTS = st.text("ab ,;|\t\n\"'#\\é猫=<0", max_size=8)
ROWS = st.tuples(st.floats(allow_nan=False), st.integers(-(10**17), 10**17), TEXTS, TEXTS)


@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(rows=st.lists(ROWS, min_size=1, max_size=5), delimiter=st.sampled_from(",;\t"))
def test_what_a_csv_writer_saves_comes_back(tmp_path_factory, rows, delimiter):
    path = tmp_path_factory.mktemp("trip") / "t.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("x", "n", "s", "label"), (0.5, 0, "a", "b"), *rows])
    data = open_data(path, columns={"x": None, "n": None, "s": "text"})
    read = everything(data).fillna("").assign(label=data.labels)
    assert list(read.itertuples(index=False, name=None))[1:] == rows


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", '\ufeffTitle\r\n\r\na;b;c\r\n0;x;\r\n;;\r\n1;"y;z";\r\n\r\n2;;\r\n3;w;'),
        ("t.csv", 'a,b\n0,x\n"",""\n1,y\n2,z\n3,w\n'),
        ("t.jsonl", '{"a": 0, "b": "x"}\n\n{"a": 1}\n {"a": 2}\n{"b": "w", "a": 3}'),
    ],
)
def test_a_large_files_rows_are_picked_by_line_as_a_parser_would(tmp_path, monkeypatch, name, content):
    (tmp_path / name).write_bytes(content.encode())
    columns, rows = TableFile(tmp_path / name).select({"a": "number", "b": "text"}), np.array([3, 1, 3])
    parsed = columns.take(rows)
    monkeypatch.setattr("shiftgauge.data.tables.file.is_small", lambda path: False)
    pd.testing.assert_frame_equal(columns.take(rows), parsed)
    assert parsed.a.tolist() == [3, 1, 3]
    with pytest.raises(IndexError):
        columns.take(np.array([4]))
