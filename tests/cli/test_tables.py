from caffelike.cli.tables import print_table


def test_columns_line_up_by_the_width_that_a_terminal_gives(capsys):
    rows = [("门门", "5"), ("a", "1,000")]
    print_table(("Layer", "Size"), rows, numbers=["Size"], totals=("Total", "1,005"))
    assert capsys.readouterr().out.splitlines() == [
        "Layer   Size",
        "------------",
        "门门       5",
        "a      1,000",
        "------------",
        "Total  1,005",
    ]


def test_names_stay_literal_and_whole_however_narrow_the_terminal(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setenv("FORCE_COLOR", "1")
    names = ["[bold]a[/b] :smile:", "[/]", "long name " * 50 + "end"]
    print_table(("name", "n"), [(name, "1") for name in [*names, "a\nb\x1b[2J"]])
    rows = capsys.readouterr().out.splitlines()[2:]
    assert [row.removesuffix("1").rstrip() for row in rows] == [*names, r"a\nb\x1b[2J"]
