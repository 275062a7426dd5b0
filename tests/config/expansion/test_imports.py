"""Files that import files, and the paths and errors that pass between them."""

from pathlib import Path

import numpy as np
import pytest

import caffelike
from caffelike.config import load_net, load_solver
from tests.config.expansion.support import INPUT, net_of, only_error, wiring


def put(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def test_an_import_is_found_beside_its_importer_and_read_once():
    put(
        {
            "parts/a.yaml": "import: ./shared.prototxt\nblock: {name: a, layer: {use: s}}",
            "parts/b.yaml": "import: [../parts/shared.prototxt]\nvariables: {b: $(n + 1)}",
            "parts/shared.prototxt": 'variables { n: 1 } block { name: "s" layer { type: "T$n" } }'
            'layer { type: "Input" name: "first" }',
        }
    )
    text = net_of("{use: a}", "{type: B$b}", head="import: [parts/a.yaml, parts/b.yaml]")
    assert wiring(text) == ["data:  > data", "t1: data > t1", "b2: t1 > b2"]
    assert wiring(text + "variables: {n: 5}")[1:] == ["t5: data > t5", "b6: t5 > b6"]
    assert wiring(text, n=8)[1:] == ["t8: data > t8", "b9: t8 > b9"]


def test_a_plain_net_is_imported_as_it_stands():
    put({"old.prototxt": 'name: "old" input: "$x" input_shape {} layer { bottom: "$x" top: "$y" }'})
    text = "import: old.prototxt\nname: new\nlayer: [{type: A}, {type: B, bottom: $$x}]"
    assert wiring(text) == [": $x > $y", "a: $y > a", "b: $x > b"]


def test_a_block_of_ones_own_hides_the_librarys_only_from_oneself():
    put({"own.yaml": "block: {name: residual, layer: {type: Mine}}"})
    head = "import: [own.yaml, resnet]\nblock: {name: batch_norm, layer: {type: Own}}"
    uses = ("{use: residual}", "{use: batch_norm}", "{use: conv_norm_act, with: {width: 1}}")
    names = [line.split(":")[0] for line in wiring(net_of(*uses, head=head))]
    assert names == ["mine", "own", "conv", "bn", "bn.scale", "act"]


def test_a_blocks_name_as_an_argument_means_what_its_writer_meant():
    mine = "{name: unit, layer: {type: %s}}"
    twice = "{name: twice, arguments: {of: unit}, layer: {use: $of, repeat: 2}}"
    put({"lib.yaml": f"block: [{mine % 'Theirs'}, {twice}]"})
    head = f"import: lib.yaml\nblock: {mine % 'Mine'}"
    lines = wiring(net_of("{use: twice}", "{name: m, use: twice, with: {of: unit}}", head=head))
    assert [line.split(":")[0] for line in lines] == [
        "0.theirs",
        "1.theirs",
        "m.0.mine",
        "m.1.mine",
    ]


def test_a_solver_starts_from_another():
    put(
        {
            "base/solver.prototxt": 'net: "net.yaml" base_lr: 1 stepvalue: [1, 2] max_iter: 9',
            "base/net.yaml": net_of(),
            "solver.yaml": "import: base/solver.prototxt\nbase_lr: 2\nstepvalue: 3",
        }
    )
    param = load_solver("solver.yaml").message
    assert (param.base_lr, param.stepvalue, param.max_iter) == (2, [3], 9)
    assert "missing-file" not in {item.code for item in caffelike.validate("solver.yaml")}


@pytest.mark.parametrize(
    ("arguments", "rows"),
    [("{}", "lib"), ("{file: x.npy}", "main"), ("{folder: .}", "main"), ("{file: $set}", "lib")],
)
def test_a_path_is_relative_to_the_file_that_it_was_written_in(arguments, rows):
    put(
        {
            "lib/data.yaml": """
            variables: {set: x.npy}
            block:
              name: rows
              arguments: {folder: ., file: $folder/x.npy}
              layer: {type: ArrayData, top: x, array_data_param: {source: $file, batch_size: 1}}""",
            "main/net.yaml": f"import: ../lib/data.yaml\nlayer: {{use: rows, with: {arguments}}}",
        }
    )
    values = {"lib": 1, "main": 2}
    for folder, value in values.items():
        np.save(f"{folder}/x.npy", np.full((1, 1), value, np.float32))
    assert caffelike.Net("main/net.yaml", engine="numpy").forward()["x"] == values[rows]


@pytest.mark.parametrize(
    ("files", "imported", "code", "words"),
    [
        ({"a.yaml": "import: b.yaml", "b.yaml": "import: a.yaml"}, "a.yaml", "cycle", "-> b.yaml"),
        ({"part.yaml": ""}, "prat.yaml", "missing-file", "did you mean `part.yaml`"),
        ({"part.yaml": ""}, "part", "missing-file", "`part.yaml`"),
        ({}, "resnets", "missing-file", "did you mean `resnet`"),
        ({}, "$x.yaml", "missing-file", "before variables"),
        ({"d.yaml/x": ""}, "d.yaml", "missing-file", "cannot find"),
        ({"a.yaml": "\0\1\2 binary"}, "a.yaml", "bad-file", "binary"),
        ({"a.prototxt": "block { name: 'b' "}, "a.prototxt", "unbalanced-brace", "never closed"),
        (dict.fromkeys(("a.yaml", "b.yaml"), "variables: {n: 1}"), "[a.yaml, b.yaml]",
         "duplicate-name", "also declared in `a.yaml`"),
        (dict.fromkeys(("a.yaml", "b.yaml"), "block: {name: u, layer: []}"), "[a.yaml, b.yaml]",
         "duplicate-name", "both `a.yaml` and `b.yaml`"),
        ({f"{n}.yaml": f"import: {n + 1}.yaml" for n in range(50)}, "0.yaml", "too-large", "deep"),
    ],
)  # fmt: skip
def test_a_wrong_import_is_refused(files, imported, code, words):
    put(files)
    found = only_error(f"import: {imported}\nlayer: [{INPUT}, {{use: u}}]")
    assert found.code == code
    assert words in f"{found.message} {found.hint}"


def test_a_mistake_in_an_imported_file_shows_the_imports_that_led_to_it():
    put({"net.yaml": "\nimport: a.yaml", "a.yaml": "\n\nimport: b.yaml", "b.yaml": "block: 3"})
    (found,) = caffelike.validate("net.yaml")
    assert (found.file, found.line) == ("b.yaml", 1)
    assert [(use["file"], use["line"]) for use in found.uses] == [("a.yaml", 3), ("net.yaml", 2)]


def test_files_that_each_import_the_last_twice_cost_no_more_than_their_number():
    put({f"{n}.yaml": f"import: [{n + 1}.yaml, {n + 1}.yaml]" for n in range(30)})
    put({"30.yaml": net_of()})
    assert len(load_net("0.yaml").message.layer) == 1
