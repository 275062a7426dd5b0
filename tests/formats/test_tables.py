"""CSV files as spreadsheets save them, and the numbers in them."""

from pathlib import Path

import pytest

from caffelike.diagnostics import CaffelikeError
from caffelike.formats.numerals import number_in
from caffelike.formats.tables import read_table


def read(text, encoding="utf-8", **options):
    Path("t.csv").write_bytes(text.encode(encoding))
    return read_table("t.csv", **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "größe,town,n\n1234.5,Köln Süd,1\n2,Ulm,3",
        'größe, town, n\r\n"1,234.5", "Köln\r\nSüd", 1\r\n\r\n2, Ulm, 3\r\n',
        "größe;town;n;;\r1.234,5;Köln Süd;1;;\r2,0;Ulm;3;;\r;;;;\r",
        "größe\ttown\tn\n1\xa0234,5 €\tKöln Süd\t1\n2\tUlm\t3\n",
        "sep=|\ngröße|town|n\n1234.5|Köln Süd|1\n2|Ulm|3\n",
        "Sales, 2024;;\n;;\ngröße;town;n\n1234,5;Köln Süd;1\n2;Ulm;3\n",
        "Sales, by town\ngröße,town,n\n1234.5,Köln Süd,1\n2,Ulm,3\n",
    ],
)
def test_one_table_in_many_forms(text, encoding):
    table = read(text, encoding)
    assert (table.names, table.cells("town")) == (["größe", "town", "n"], ["Köln Süd", "Ulm"])
    mark = table.decimal_mark("größe")
    assert [number_in(cell, mark) for cell in table.cells("größe")] == [1234.5, 2]


@pytest.mark.parametrize(
    ("cell", "mark", "value"),
    [
        ("-1.5e-3", ".", -0.0015), ("1'234.5", ".", 1234.5), ("($1,200)", ".", -1200),
        ("\u22120,5", ",", -0.5), ("12 %", ".", 12), ("12,34,567", ".", 1234567), (".5", ".", 0.5),
        ("1,23", ".", None), ("0.123", ",", None), ("1_000", ".", None), ("1e999", ".", None),
        ("2024-01-02", ".", None), ("01.02.2024", ",", None), ("$", ".", None),
    ],
)  # fmt: skip
def test_numbers(cell, mark, value):
    assert number_in(cell, mark) == value


def test_other_columns_settle_a_decimal_mark():
    assert read("a;b\n1,234;0,5\n").decimal_mark("a") == ","
    assert read('a,b\n"1,234",0.5\n').decimal_mark("a") == "."
    assert read("a,b\n1.234,5\n").decimal_mark("a") == "."


def test_a_cell_is_found_behind_quoted_line_ends():
    at = read('a,b\n"x\ny",1\n"p,""q",22\n').where(1, "b")
    assert (at.line, at.column, at.length) == (4, 9, 2)


def test_the_header_can_be_named():
    assert read("made,today\na,b\n1,2\n", header_line=2).names == ["a", "b"]
    assert read("made,today\na,b\n1,2\n", name="b").names == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('a,b\n1,2\n"3,4\n5,6\n', r"t\.csv:3:1.*never closed"),
        ("a,b\n", "rows below"),
        ("PK\x03\x04", "as CSV"),
    ],
)
def test_files_that_hold_no_table(text, words):
    with pytest.raises(CaffelikeError, match=words):
        read(text)
