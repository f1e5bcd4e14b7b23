import csv
import io
import random
import sys
from datetime import datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamfs import clock, limits
from streamfs.errors import InvalidFile, MissingExtra

PAIRS = [("wheat, rose", "grain"), ("café", "1")]
CLEAN = 'text,label\n"wheat, rose",grain\ncafé,1\n'


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.encode("utf-16"),
        "Description,Prices\nExported today\n,\n" + CLEAN.replace("\n", "\n\n,\n"),
        "Text;LABEL\nwheat, rose; grain \ncafé;1.0",
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("label\n", "label\n(words),-\n"),
        CLEAN.replace(",1", ",１"),
        "sep=|\nbody|Category\nwheat, rose|grain\ncafé|1.000e+00\n",
        "content\tclass\nwheat, rose\tgrain\ncontent\tclass\ncafé\t1\n",
        ',text,label,tokens\n0, "wheat, rose",grain,2\n1,café,1,1\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_result(read, write, content):
    result = read(write("a.csv", content))
    assert (result.pairs, result.bad) == (PAIRS, {})


@pytest.mark.parametrize("delimiter", ",\t;")
@pytest.mark.parametrize("seed", range(10))
def test_whatever_the_csv_module_writes_is_read_back(read, write, delimiter, seed):
    pick = random.Random(seed).choices
    rows = [
        ("w" + "".join(pick(['"', ",", ";", "\t", "\n", "\r\n", " ", "ab"], k=8)), "x") for _ in range(100)
    ]
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([("text", "label"), *rows, ("y" * 200_000, "x")])
    assert read(write("a.csv", file.getvalue())).pairs == [*rows, ("y" * 200_000, "x")]


@pytest.mark.parametrize("head", ["text\tlabel\n", ""])
def test_quotes_in_an_unquoted_tsv_are_text(read, write, head):
    texts = ['"Open quote', "plain", 'six feet 2"', '"Yes" she said', 'a "b" c', '"never closed', "last"]
    options = {} if head else {"no_header": True, "text_columns": [1], "label_column": 2}
    result = read(write("a.txt", head + "".join(f"{text}\tx\n" for text in texts)), **options)
    assert (result.pairs, result.bad) == ([(text, "x") for text in texts], {})


@pytest.mark.parametrize("later", ["c", '"c"', 'c"'])
def test_an_unclosed_quote_swallows_no_rows(read, write, later):
    result = read(write("a.csv", f'id,text,label\n1,a,x\n2,"open,x\n3,b,y\n4,{later},z\n'))
    assert result.ids == ["1", "3", "4"]
    assert list(result.bad) == ["a.csv:3"]


def test_endless_unclosed_quotes_are_refused(read, write):
    with pytest.raises(InvalidFile, match="too many quotes"):
        read(write("a.csv", "text,label\n" + ("x" * 200 + '","y\n') * 5000))


def test_rows_that_do_not_line_up_are_reported_by_line(read, write, monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 1000)
    result = read(write("a.csv", f'text,label\n"a\nb",x\none, two,x\nalone\n{"z" * 5000},x\nc,y\n'))
    assert result.pairs == [("a\nb", "x"), ("c", "y")]
    assert list(result.bad) == ["a.csv:4", "a.csv:5", "a.csv:6"]


def test_only_a_last_row_is_taken_for_a_total(read, write):
    result = read(write("a.csv", "text,label\nTotal,1\nb,0\nTotal,1\n\n"))
    assert (result.pairs, list(result.bad)) == ([("Total", "1"), ("b", "0")], ["a.csv:4"])


def test_only_a_first_row_is_taken_for_units_and_the_run_says_so(read, write):
    result = read(write("a.csv", "text,label,weight\n,-,kg\n,-,1\nb,+,2\n"))
    assert (result.pairs, result.skipped) == ([("", "-"), ("b", "+")], {"rows of units below the header": 1})
    assert read(write("a.csv", "text,label\n[deleted],x\n")).pairs == [("[deleted]", "x")]


def test_what_data_frames_and_formulas_leave_in_cells(read, write):
    result = read(write("a.csv", "id,text,label\n1.0,a,NaN\n1.10,b,#N/A\n3,c,nan\n"))
    assert (result.pairs, result.ids) == ([("a",), ("b",), ("c", "nan")], ["1", "1.10", "3"])


def test_columns_by_position(read, write):
    path = write("a.csv", '1,Oil,"fell, again"\n2,Corn,rose\n1,Gas,flat\n')
    options = {"text_columns": ["2", "3"], "label_column": "1"}
    assert read(path, no_header=True, **options).pairs[0] == ("Oil\nfell, again", "1")
    with pytest.raises(InvalidFile, match="--no-header"):
        read(path, **options)


def test_one_column_with_one_label(read, write):
    assert read(write("a.csv", "text\na; b\nc; d\n"), label="x").pairs == [("a; b", "x"), ("c; d", "x")]


def test_a_title_is_joined_to_its_body(read, write):
    assert read(write("a.csv", "Class Index,Title,Description\n3,Oil,fell\n")).pairs == [("Oil\nfell", "3")]


def test_several_labels_in_a_cell(read, write):
    path = write("a.csv", 'text,labels\na,x; 2.0\nb,"[\'x\', \'y\']"\nc,"[1, ""z""]"\nd,[]\n')
    assert read(path, label_separator=";").pairs == [
        ("a", "2", "x"),
        ("b", "x", "y"),
        ("c", "1", "z"),
        ("d",),
    ]
    assert read(path, label_separator="none").pairs[0] == ("a", "x; 2.0")


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (CLEAN.encode("cp1252"), r"a\.csv:3: .*--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
        ("text,labels\na,x;y\n", "--label-separator ';'"),
        ("text,topic,sentiment\na,b,c\n", "--label-column"),
        ("text,Text,label\na,b,c\n", "--text-column"),
        ("prose,label\na,b\n", "--text-column.*'prose', 'label'"),
        ("text,prose,label\n,a,b\n", "empty.*--text-column"),
        ("text,genre\na,b\n", "--label-column.*'text', 'genre'"),
        ("text,label,date\na,b,01/02/2024\n", r"a\.csv:2: .*--date-order"),
        ("text,label,date\na,b,13/02/2024\na,b,02/13/2024\n", "--date-order"),
    ],
)
def test_an_ambiguous_file_names_the_option(read, write, content, advice):
    with pytest.raises(InvalidFile, match=advice):
        read(write("a.csv", content))


def test_another_encoding_when_named(read, write):
    assert read(write("a.csv", CLEAN.encode("cp1252")), encoding="cp1252").pairs == PAIRS


def dated(write, *dates):
    return write("a.csv", "text,label,date\n" + "".join(f'a,x,"{date}"\n' for date in dates))


@pytest.mark.parametrize(
    "date",
    [
        "2024-03-15 14:00",
        "2024/3/15 14:00",
        "15.03.2024 14:00",
        "3/15/24 2:00 PM",
        "15-Mar-24 14:00",
        "March 15th, 2024 9:00 am EST",
        "Fri, 15 Mar 2024 15:00:00 +0100",
        "Fri Mar 15 2024 15:00:00 GMT+0100 (Central European Time)",
        "2024-03-15 14:00:00 UTC",
        "2024年3月15日 14:00",
        "20240315140000",
        "1710511200",
        "45366.583333",
        "45366,58333333",
        "1710511200000",
    ],
)
def test_usual_date_spellings(read, write, date):
    assert clock.format_time(read(dated(write, date)).documents[0].time) == "2024-03-15T14:00:00Z"


@pytest.mark.parametrize(
    "date", ["March 15", "14:00", "2024", "19800", "31/31/2024", "1 2 2024", "2024-03-15 1:00 IST"]
)
def test_a_date_is_never_guessed(read, write, date):
    assert "--time-column" in read(dated(write, date, "")).bad["a.csv:2"]
    assert read(dated(write, date), time_column="none").documents[0].time is None


def test_a_later_row_or_the_option_settles_the_date_order(read, write):
    first = read(dated(write, "01/01/2024", "01/02/2024", "13/02/2024")).documents[1]
    assert first.time == clock.parse_time("2024-02-01")
    assert read(dated(write, "01/02/2024"), date_order="mdy").documents[0].time == clock.parse_time(
        "2024-01-02"
    )


def test_a_date_and_a_time_of_day_in_two_columns(read, write):
    (one,) = read(write("a.csv", "text,label,Date,Time\na,x,15/03/2024,14:00\n")).documents
    assert one.time == clock.parse_time("2024-03-15T14:00")


def test_parquet_types(read, tmp_path):
    when = pa.array([1_700_000_000_000_000_001, None], pa.timestamp("ns", "Asia/Tokyo"))
    table = {"ID": [Decimal(1), Decimal(2)], "Text": ["a", None], "labels": [[1.0, 2.0], None], "time": when}
    pq.write_table(pa.table(table), tmp_path / "a", row_group_size=1)
    result = read(tmp_path / "a")
    assert (result.pairs, result.ids) == ([("a", "1", "2"), ("",)], ["1", "2"])
    assert result.documents[0].time == 1_700_000_000_000_000


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dictionary_pagesize_limit": 100, "write_batch_size": 10},
        {"use_dictionary": False, "column_encoding": {"text": "DELTA_BYTE_ARRAY"}},
    ],
)
def test_parquet_encodings(read, tmp_path, options):
    texts = [f"wheat {number}" for number in range(3000)]
    pq.write_table(pa.table({"text": texts, "labels": [["x", "y"]] * 3000}), tmp_path / "a", **options)
    assert read(tmp_path / "a").pairs == [(text, "x", "y") for text in texts]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_with_a_title_margins_and_notes(read, tmp_path):
    rows = [[], [None, "Prices"], [None, "Text", "Label", "Date"], [None, 2024, 1, datetime(2024, 3, 15, 14)]]
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Data=[*rows, [None, "b", "x", "soon"]])
    result = read(path)
    assert (result.pairs, list(result.bad)) == ([("2024", "1")], ["a.xlsx:5"])
    assert result.documents[0].time == clock.parse_time("2024-03-15T14:00")
    assert read(path, text_columns=[2], sheet="data").pairs == result.pairs


def test_a_label_merged_over_several_rows_is_on_each(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, "text", "label"], [None, "a", "x"], [None, "b"], [], [None, "c"]]:
        book.active.append(row)
    book.active.merge_cells("C3:C5")
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx").pairs == [("a", "x"), ("b", "x"), ("c",)]


def test_rival_sheets_need_a_choice(read, tmp_path):
    path = workbook(tmp_path / "a.xlsx", A=[["text", "label"], ["a", "x"]], B=[["text", "label"], ["b", "x"]])
    with pytest.raises(InvalidFile, match=r"--sheet.*'A', 'B'"):
        read(path)
    assert read(path, sheet="B").pairs == [("b", "x")]


def test_a_sheet_with_one_far_cell_is_refused(read, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "text"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InvalidFile, match="spans more than the limit"):
        read(tmp_path / "a.xlsx")


@pytest.mark.parametrize("name", ["a.parquet", "a.xlsx"])
def test_a_damaged_binary_table_is_named(read, write, name):
    with pytest.raises(InvalidFile, match="not a valid"):
        read(write(name, "text,label\n"))


def test_a_missing_extra_is_named(read, write, monkeypatch):
    monkeypatch.delitem(sys.modules, "streamfs.sources.files.workbook", raising=False)
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(MissingExtra, match="xlsx extra"):
        read(write("a.xlsx", b"PK\3\4"))
