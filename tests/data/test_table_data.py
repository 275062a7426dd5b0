"""TableData, and the way from a table's cells to a net's input."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import caffelike
from caffelike import TEST
from caffelike.data.preparation import Preparation
from caffelike.data.table_survey import survey_table
from caffelike.diagnostics import CaffelikeError
from caffelike.proto import pb
from tests.data.files import layer, make_net

SHOP = "size,town,sold\n1,Ulm,yes\n3,Bonn,no\nNA,Ulm,no\n8,,yes\n"


def survey(text, trained=None, target="sold", **settings):
    Path("t.csv").write_text(text)
    return survey_table("t.csv", pb.TableDataParameter(target=target, **settings), trained)


def rows(header, make, count=40):
    return "\n".join([header, *(",".join(map(str, make(i))) for i in range(count))])


def test_numbers_are_filled_and_scaled_and_words_become_categories():
    found = survey(SHOP)
    sizes = np.array([1, 3, 3, 8])
    assert_allclose(found.inputs[:, 0], (sizes - sizes.mean()) / sizes.std(), rtol=1e-6)
    assert found.inputs[:, 1:].tolist() == [[0, 0, 0, 1], [0, 0, 1, 0], [1, 0, 0, 1], [0, 1, 0, 0]]
    assert (found.target.classes, found.targets.tolist()) == (("no", "yes"), [1, 0, 0, 1])


def test_another_file_is_read_as_training_was():
    first = survey(SHOP)
    stored = Preparation.from_json(json.loads(json.dumps(first.preparation.to_json())))
    other = survey("Sold;extra;town;size\nyes;x;Bonn;3,0\nyes;x;Kiel;1\n", stored)
    assert_array_equal(other.inputs[0], first.inputs[1])
    assert (other.inputs[1, 1:].any(), other.targets.tolist()) == (False, [1, 1])
    assert "`Kiel`" in other.warnings[0].message
    assert_array_equal(stored.inputs([{"town": "Ulm", "size": None}]), first.inputs[2:3])
    assert_array_equal(stored.inputs([[1, "Ulm"]]), first.inputs[:1])
    with pytest.raises(CaffelikeError, match="no column `size`"):
        survey("town,sold\nUlm,no\n", stored)
    problems = survey("size,town,sold\n1,Ulm,no\n1,Ulm,maybe\nbig,Ulm,no\n", stored).problems
    assert [(x.line, x.column) for x in problems] == [(3, 7), (4, 1)]


def test_statistics_come_from_the_training_part_and_the_scaling_is_undone():
    Path("t.csv").write_text(rows("x,price", lambda i: (i * i, 1000.5 + i**3)))
    text = layer(
        "TableData", 'source: "t.csv" target: "price" batch_size: 30 validation_fraction: 0.25'
    )
    out = make_net(text).forward()
    for top in out.values():
        assert (top.shape, top.mean(), top.std()) == (
            (30, 1),
            pytest.approx(0, abs=1e-6),
            pytest.approx(1),
        )
    net = make_net(text, TEST)
    source, labels = net.layers[0], net.forward()["label"][:10]
    lines = np.array([int(source.record(i).name.split(":")[1]) for i in range(source.record_count)])
    prices = 1000.5 + (lines - 2) ** 3
    assert_allclose(source.preparation().target.restore(labels).ravel(), prices, rtol=1e-5)
    assert [source.truth(i).item() for i in range(10)] == prices.tolist()


def test_columns_that_teach_nothing_are_left_out_unless_they_are_asked_for():
    text = rows(
        ",customer_id,name,same,void,age,sold",
        lambda i: (i, 900 + 7 * i, f"N{i}", 5, "", 20 + i, i % 2),
    )
    assert list(survey(text).left_out) == ["column 1", "customer_id", "name", "same", "void"]
    kept = survey(text, numeric=["customer_id"], categorical=["name"], ignore=["age"])
    assert [column.name for column in kept.preparation.inputs.columns] == ["customer_id", "name"]


def test_a_word_among_numbers_is_named_and_settings_settle_it():
    text = rows("x,sold", lambda i: ("ERR" if i == 5 else i / 4, i % 2))
    assert [(x.line, "`ERR`" in x.message) for x in survey(text).problems] == [(7, True)]
    assert survey(text, missing=["ERR"]).count == survey(text, numeric=["x"]).count == 40
    Path("net.prototxt").write_text(
        layer("TableData", 'source: "t.csv" target: "sold" batch_size: 1')
    )
    assert ("t.csv", 7) in [(x.file, x.line) for x in caffelike.validate("net.prototxt")]


@pytest.mark.parametrize(
    ("cell", "settings", "task", "is_noted"),
    [
        (lambda i: i % 2, {}, "classify", False),
        (lambda i: f"{i % 3}.0", {}, "classify", True),
        (lambda i: i % 3, {"task": "REGRESS"}, "regress", False),
        (lambda i: i % 4 / 2, {}, "regress", False),
        (lambda i: i * 3, {}, "regress", False),
        (lambda i: ["None", "Mild"][i % 2], {}, "classify", False),
    ],
)
def test_the_target_tells_the_task(cell, settings, task, is_noted):
    found = survey(rows("x,sold", lambda i: (i / 3, cell(i))), **settings)
    assert (found.target.task, bool(found.notes), found.count) == (task, is_noted, 40)


def test_case_notes_and_a_row_of_units_change_nothing():
    text = "size,town,sold\n[m],,\n1,Ulm,yes\n3,Bonn,no\nNA,ULM,No\n8,,yes\nSource: our books\n"
    found, plain = survey(text), survey(SHOP)
    assert (found.preparation, found.problems, found.warnings) == (plain.preparation, [], [])
    assert_array_equal(found.inputs, plain.inputs)
    assert_array_equal(found.targets, plain.targets)


def test_rows_without_a_target_long_rows_and_totals():
    found = survey(SHOP + "2,Ulm,\n2,Ulm,Donau,no\nTotal,,no\n")
    assert (found.count, [x.line for x in found.problems]) == (4, [7, 8])
    assert "line 6" in found.notes[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,Solde\n1,2\n", "did you mean `Solde`"),
        ("a,sold,sold\n1,2,3\n", "two columns named"),
        ("a,sold\n1,x\n2,x\n", "nothing to learn"),
        ("a,sold\n1,x\n1,y\n", "no column to learn from"),
        ("a;sold\n1,234;x\n2,345;y\n", "may mean 1.234 or 1234"),
    ],
)
def test_tables_that_cannot_be_used(text, words):
    with pytest.raises(CaffelikeError, match=words):
        survey(text)
