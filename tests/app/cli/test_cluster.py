import csv
import io

import pytest

from scribblecut.app.cli import main
from scribblecut.core.tables.columns import read_features
from scribblecut.core.tables.sheet import read_sheet

HEADER = ["id", "note", "length", "mass", "kind"]
ROWS = [
    ["007", "=1+1", "-1.50", "10", "café"],
    ["093", 'say "hi"', "-1.25", "12", ""],
    ["015", " two\nlines ", "-1.4", "11", ""],
    ["094", "a;b,c", "8.0", "51", ""],
    ["008", "", "8.25", "50", "-1"],
    ["016", "NA", "8.5e0", "53", ""],
]
KINDS = ["café"] * 3 + ["-1"] * 3


def saved(rows, delimiter=",", encoding="utf-8", line_end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=line_end).writerows(rows)
    return text.getvalue().encode(encoding)


@pytest.fixture
def fill(tmp_path, capsys):
    def run(content, *options, column="kind"):
        table, out = tmp_path / "table.csv", tmp_path / "out.csv"
        table.write_bytes(content)
        status = main(["cluster", str(table), "--label-column", column, "-o", str(out), *options])
        assert out.exists() == (status == 0)
        return out.read_bytes() if out.exists() else None, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("delimiter", "decimal", "encoding", "line_end"),
    [
        (",", ".", "utf-8", "\n"),
        (";", ",", "utf-8-sig", "\r\n"),
        (";", ",", "cp1252", "\r\n"),
        ("\t", ".", "utf-8", "\n"),
        (",", ",", "utf-8", "\n"),
    ],
)
def test_only_the_empty_labels_change(fill, delimiter, decimal, encoding, line_end):
    def table(kinds):
        rows = [
            [*row[:2], row[2].replace(".", decimal), row[3], kind]
            for row, kind in zip(ROWS, kinds, strict=True)
        ]
        total = ["Total", "", "20", "187", ""]
        parts = [
            ["Leaves, by kind"],
            ["Column", "kind"],
            [],
            HEADER,
            *rows[:3],
            [""] * 5,
            *rows[3:],
        ]
        return saved([*parts, total, ["Measured in May"]], delimiter, encoding, line_end)

    result, messages = fill(table([row[-1] for row in ROWS]))
    assert result == table(KINDS)
    assert "compared: length, mass\n" in messages
    assert "id (an identifier), note (text)" in messages


def test_rows_with_a_missing_value_stay_unlabelled_and_are_counted(fill):
    result, messages = fill(b"x,y,kind\n1,1,a\n9,9,b\n2,?,\n,8\n8,9\n")
    assert result == b"x,y,kind\n1,1,a\n9,9,b\n2,?,\n,8\n8,9,b\n"
    assert "2 rows with a missing value" in messages


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.234,5", "2", "−3,25"], [1234.5, 2, -3.25]),
        (["1,234.5", "1,000", "-$7"], [1234.5, 1000, -7]),
        (["1\u202f234,5 €", "0,125", "-€ 4"], [1234.5, 0.125, -4]),
        (["12,5%", "1E-2", "1.000.000"], [0.125, 0.01, 1e6]),
        (["1.001", "-999.999", "0,5", "1,2500e+02"], [1001, -999999, 0.5, 125]),
    ],
)
def test_numbers_are_read_as_spreadsheets_show_them(tmp_path, cells, values):
    path = tmp_path / "table.csv"
    path.write_bytes(saved([["x", "kind"], *([cell, ""] for cell in cells)], ";"))
    assert read_features(read_sheet(path, "kind")).values[:, 0] == pytest.approx(values)


@pytest.mark.parametrize(("mark", "label"), [(",", b"a"), (".", b"b")])
def test_an_unclear_decimal_mark_is_asked_for(fill, mark, label):
    content = b"x;kind\n1;a\n1000;b\n1,001;\n"
    assert "'1,001' could hold a decimal mark" in fill(content)[1]
    assert fill(content, "--decimal", mark)[0] == content[:-1] + label + b"\n"


def test_a_label_that_is_a_formula_is_copied_as_text(fill):
    result, _ = fill(b"x,kind\n1,=A1\n9,+ve\n2,\n8,\n")
    assert result == b"x,kind\n1,=A1\n9,+ve\n2,'=A1\n8,+ve\n"
    assert fill(result + b"3,\n")[1].endswith("0 as +ve, 1 as =A1\n")


def test_columns_can_be_chosen_and_numbered(fill):
    content = b"1,1,a\n9,9,b\n2,8,?\n"
    assert fill(content, "--no-header", "--features", "1", column="3")[0].endswith(b"8,a\n")
    assert fill(content, "--no-header", "--ignore", "1", column="3")[0].endswith(b"8,b\n")


def test_further_clusters_get_names(fill):
    result, _ = fill(b"x,kind\n1,a\n2,\n1.5,\n50,\n51,\n52,\n", "--clusters", "2")
    assert [row.split(",")[1] for row in result.decode().splitlines()[1:]] == [
        *["a"] * 3,
        *["cluster 1"] * 3,
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"x,kind\n", "no rows"),
        (b"x,sort\n1,a\n", "no header has a column 'kind'"),
        (b"kind,x,kind\n1,2,3\n", "2 of the 3 columns"),
        (b"x,kind\n1,a\n5,\n", "only 'a'"),
        (b"x,kind\n1,a\n?,b\n5,\n", "labelled 'b' lacks a value"),
        (b"x,kind\n1,a\n5,b\n1,5,a\n", "row 4 has more cells"),
        (b'x,kind\n1,"a\n5,b\n', "quote"),
        (b"x,y,kind\n1,1,a\n5,7,b\nabout 2,3,\n", "row 4, x: 'about 2'"),
        (b"x,y,kind\n1,(1.5),a\n5,($7),b\n2,(3),\n", "row 2, y: '(1.5)' is not a plain number"),
        (b"x,kind\n1,a\n5,b\n2-,\n", "row 4, x: '2-' is not a plain number"),
        ("x,kind\n$1,a\n€5,b\n2,\n".encode(), "x mixes the currencies $ and €"),
        (b"x,kind\nlow,a\nhigh,b\n", "no column but the labels"),
        ("x,kind\n1,a\n".encode("utf-16"), "CSV UTF-8"),
    ],
)
def test_a_bad_table_gets_one_line_and_no_output(fill, content, message):
    result, messages = fill(content)
    assert result is None
    assert message in messages
    assert messages.count("\n") == 1


def test_the_table_is_never_overwritten(tmp_path):
    table = tmp_path / "table.csv"
    table.write_bytes(content := saved([HEADER, *ROWS]))
    assert main(["cluster", str(table), "--label-column", "kind", "-o", str(table)]) == 1
    assert table.read_bytes() == content


def dated(name, early, late):
    """By the third column the last two rows would get each other's labels."""
    rows = [f"1,{early},a", f"9,{late},b", f"4,{late},", f"6,{early},"]
    return "\n".join([f"x,{name},kind", *rows, ""]).encode()


def last_labels(result):
    return [row.split(",")[-1] for row in result.decode().splitlines()[-2:]]


@pytest.mark.parametrize(
    ("name", "early", "late"),
    [
        ("Datum", 20270102, 20271130),
        ("sampleDate", 46389, 46721.5),
        ("date_of_birth", 21000, 30000),
        ("timestamp", 1798848000, 1827532800),
        ("Post code", 10115, 80331),
    ],
)
def test_numbers_in_a_column_named_as_a_date_or_an_address_are_left_out(fill, name, early, late):
    result, messages = fill(dated(name, early, late))
    assert last_labels(result) == ["a", "b"]
    assert f"left out: {name} (" in messages
    assert last_labels(fill(dated(name, early, late), "--keep", name)[0]) == ["b", "a"]


@pytest.mark.parametrize(
    ("early", "late"),
    [(46389, 46721), (20270102, 20271130), (2012027, 30112027), (20270102093000, 20271130180000)],
)
def test_other_numbers_that_may_be_dates_are_asked_about(fill, early, late):
    content = dated("seen", early, late)
    assert "seen may hold dates saved as numbers" in fill(content)[1]
    assert last_labels(fill(content, "--ignore", "seen")[0]) == ["a", "b"]
    assert "compared: x, mass\n" in fill(dated("mass", 20271399, 20271400))[1]


@pytest.mark.parametrize(
    ("usual", "rare"), [("Oak", "oak"), ("red oak", "Red\xa0 Oak"), ("1", "1.0"), ("a", "a.")]
)
def test_spellings_of_a_label_are_one_class(fill, usual, rare):
    content = f"x,kind\n1,{usual}\n2,{usual}\n5,{rare}\n20,elm\n5.1,\n19,\n".encode()
    result, messages = fill(content)
    assert last_labels(result) == [usual, "elm"]
    assert f"5,{rare}\n".encode() in result
    assert f"as {usual!r}" in messages
    assert last_labels(fill(content, "--exact-labels")[0]) == [rare, "elm"]


def test_short_labels_that_differ_in_case_are_asked_about(fill):
    assert "'AA' and 'Aa' differ only in case" in fill(b"x,kind\n1,AA\n9,Aa\n2,\n")[1]


def test_a_missing_output_folder_is_refused_before_the_table_is_read(tmp_path, capsys):
    out = tmp_path / "missing" / "out.csv"
    assert main(["cluster", str(tmp_path / "no.csv"), "--label-column=kind", "-o", str(out)]) == 1
    assert "its folder does not exist" in capsys.readouterr().err
