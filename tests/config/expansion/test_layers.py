"""Blocks, groups, repeats and conditions: the names and the wiring that come of them."""

import pytest

from caffelike.config.expansion.blobs import gives_tops, takes_bottoms
from caffelike.config.expansion.layers import LayerWriter
from caffelike.layers.registry import layer_types
from tests.config.expansion.support import expanded, net_of, only_error, wiring

BLOCKS = """
block:
- name: unit
  arguments: {kind: TanH}
  layer: [{name: a, type: $kind}, {name: sum, type: Eltwise, bottom: [a, $input]}]
- name: pair
  layer: [{name: first, use: unit}, {name: second, use: unit}]
- name: mix
  input: [x, y]
  output: [low, high]
  layer: [{type: Concat, bottom: [y, x]}, {type: Slice, top: [high, low]}]
- name: inside
  layer: [{name: "", type: ReLU, top: $previous}]
- name: named
  layer: [{name: a, type: TanH, top: result}]
- name: twice
  arguments: {unit: required}
  layer: [{use: $unit, repeat: 2}]
"""


@pytest.mark.parametrize(
    ("entries", "lines"),
    [
        (
            ["{type: ReLU}", "{type: ReLU, top: $previous}", "{type: Silence}", "{type: TanH}"],
            ["relu: data > relu", "relu_2: relu > relu", "silence: relu > ", "tanh: relu > tanh"],
        ),
        (
            ["{type: ImageData, top: [x, y]}", "{type: Python, bottom: [], top: []}", "{type: A}"],
            ["imagedata:  > x y", "python:  > ", "a: x > a"],
        ),
        (
            ["{name: u, use: unit}", "{name: z, type: Concat, bottom: [u, u.a]}"],
            ["u.a: data > u.a", "u.sum: u.a data > u", "z: u u.a > z"],
        ),
        (["{use: unit}"], ["a: data > a", "sum: a data > sum"]),
        (
            ["{name: p, use: pair, top: out}", "{name: z, type: A, bottom: p.second}"],
            [
                *("p.first.a: data > p.first.a", "p.first.sum: p.first.a data > p.first"),
                *("p.second.a: p.first > p.second.a", "p.second.sum: p.second.a p.first > out"),
                "z: out > z",
            ],
        ),
        (
            ["{type: A}", "{name: m, use: mix, bottom: [data, a], top: [l, h]}", "{type: B}"],
            ["a: data > a", "m.concat: a data > m.concat", "m.slice: m.concat > h l", "b: l > b"],
        ),
        (
            ["{name: r, use: inside}", "{name: z, type: A, bottom: r}"],
            ["r: data > data", "z: data > z"],
        ),
        (
            ["{name: n, use: named}", "{name: z, type: A, bottom: n}"],
            ["n.a: data > n.result", "z: n.result > z"],
        ),
        (
            ["{name: g, layer: [{type: A}, {type: B, bottom: [a, data, $input]}]}"],
            ["g.a: data > g.a", "g.b: g.a data data > g"],
        ),
        (
            ["{type: A}", "{name: f, type: B, repeat: 3, bottom: [data, a], top: end}"],
            ["a: data > a", "f.0: data a > f.0", "f.1: f.0 a > f.1", "f.2: f.1 a > end"],
        ),
        (
            ["{name: f$item, type: A, repeat: [x, y], top: t$i}"],
            ["fx: data > t0", "fy: t0 > t1"],
        ),
        (
            ["{name: b, repeat: 2, layer: [{type: A, bottom: data}]}"],
            ["b.0.a: data > b.0", "b.1.a: data > b"],
        ),
        (
            ['{name: "", repeat: 2, index: r, layer: [{name: c$r$i, type: A, repeat: $(r + 1)}]}'],
            ["c00: data > c00", "c10: c00 > c10", "c11: c10 > c11"],
        ),
        (
            ["{name: t, use: twice, with: {unit: inside}}"],
            ["t.0: data > data", "t.1: data > data"],
        ),
        (
            [
                "{type: A}",
                "{name: no, use: unit, repeat: 0, bottom: data}",
                "{type: B, bottom: no}",
            ],
            ["a: data > a", "b: data > b"],
        ),
        (
            ["{type: A, if: false, bottom: gone}", "{name: b, type: B, repeat: 3, if: $(i != 1)}"],
            ["b.0: data > b.0", "b.2: b.0 > b"],
        ),
        (
            [
                "{name: x, use: unit, bottom: data, include: {phase: TRAIN}}",
                "{name: x, bottom: data, include: {phase: TEST}, layer: [{type: C}]}",
                "{type: B}",
            ],
            ["x.a: data > x.a", "x.sum: x.a data > x", "x.c: data > x", "b: x > b"],
        ),
        (
            ["{name: $item, repeat: [train, test], type: A, top: x, include: {phase: $item}}"],
            ["train: data > x", "test: data > x"],
        ),
        (
            ["{repeat: 2, use: named, top: x, include: {stage: s$i}}", "{type: B}"],
            ["0.a: data > x", "1.a: data > x", "b: x > b"],
        ),
    ],
)
def test_entries_are_named_and_wired(entries, lines):
    assert wiring(net_of(*entries, head=BLOCKS)) == lines


def test_the_nearest_frozen_decides():
    inner = "[{type: A}, {type: B, frozen: false}, {type: C, frozen: null}]"
    entries = f"{{repeat: 2, frozen: $(i < 1), layer: {inner}}}", "{type: D, frozen: yes}"
    frozen = [layer.name for layer in expanded(net_of(*entries)).layer if layer.HasField("frozen")]
    assert frozen == ["0.a", "0.c", "d"]


def test_the_rule_of_a_use_goes_to_all_its_layers():
    net = expanded(net_of("{name: p, use: pair, exclude: {stage: fast}}", head=BLOCKS))
    assert [layer.exclude[0].stage for layer in net.layer[1:]] == [["fast"]] * 4


def test_a_default_reads_other_arguments_and_the_variable_that_it_hides():
    head = """
    variables: {k: 5}
    block: {name: b, arguments: {pad: $(k // 2), k: $k}, layer: {name: k$(k)p$pad, type: A}}"""
    net = expanded(net_of("{use: b}", "{use: b, with: {k: 3}}", head=head))
    assert [layer.name for layer in net.layer[1:]] == ["k5p2", "k3p1"]


def test_a_mapping_can_be_all_the_arguments():
    entry = "{use: unit, repeat: [{kind: ELU}, {kind: Exp}], with: $item}"
    assert [layer.type for layer in expanded(net_of(entry, head=BLOCKS)).layer[1::2]] == [
        "ELU",
        "Exp",
    ]


def test_weights_are_shared_between_uses_unless_their_name_has_the_prefix():
    head = "block: {name: b, layer: {type: Scale, param: [{name: w}, {name: $(prefix)b}]}}"
    net = expanded(net_of("{name: t, use: b, repeat: 2}", head=head))
    names = [[spec.name for spec in layer.param] for layer in net.layer[1:]]
    assert names == [["w", "t.0.b"], ["w", "t.1.b"]]


def test_old_style_inputs_are_the_layer_before():
    text = "variables: {n: 2}\ninput: x\ninput_dim: [$n, 1, 1, 1]\nlayer: {type: ReLU}"
    assert wiring(text) == ["relu: x > relu"]


def test_the_rule_for_default_wiring_agrees_with_the_layers():
    for name, kind in layer_types().items():
        assert takes_bottoms(name) == (kind.bottoms[1] != 0), name
        assert gives_tops(name) == (kind.tops[1] != 0), name


@pytest.mark.parametrize(
    ("entry", "code", "words"),
    [
        ("{use: unti}", "unknown-block", "did you mean `unit`"),
        ("{use: bottleneck}", "unknown-block", "add `resnet` to `import`"),
        ("{use: Convolution}", "unknown-block", "`type`"),
        ("{use: unit, with: {knid: A}}", "unknown-argument", "did you mean `kind`"),
        ("{use: unit, width: 3}", "unknown-field", "with: {width: ...}"),
        ("{use: unit, type: ReLU}", "unknown-field", "a `type`, a `use` or"),
        ("{use: twice}", "missing-field", "needs the argument `unit`"),
        ("{use: mix}", "blob-count", "takes 2 bottoms (x, y), not 1"),
        ("{use: unit, bottom: [data, data]}", "blob-count", "takes 1 bottom, not 2"),
        ("{use: unit, top: [a, b]}", "blob-count", "gives 1 blob, but has 2 `top`"),
        ("{use: unit, bottom: dta}", "unknown-blob", "did you mean `data`"),
        ("{name: data, type: ReLU}", "duplicate-top", "already"),
        ("{name: data, use: unit}", "duplicate-top", "already"),
        ("{type: A, repeats: 2}", "unknown-field", "did you mean `repeat`"),
        ("{type: A, with: {a: 1}}", "bad-value", "needs a `use`"),
        ("{type: A, repeat: -1}", "bad-value", "negative"),
        ("{type: A, repeat: 1.5}", "bad-value", "whole number"),
        ("{type: A, if: flase}", "bad-value", "`true` or `false`"),
        ("{layer: {type: A}, frozen: ture}", "bad-value", "`true` or `false`"),
        ("{type: A, name: a$item, repeat: 2}", "unknown-variable", "over a list"),
        ("{include: {phase: TEST}, layer: {type: A, exclude: {stage: s}}}", "bad-value", "rule"),
        ("{use: twice, with: {unit: $(max(1, 2))}}", "bad-expression", "needs quotes"),
        ("{type: A, name: $(l[0])}", "syntax", "in quotes"),
        ("{type: A, name: ${x}}", "syntax", "write `$name`"),
    ],
)
def test_a_wrong_entry_is_refused_on_its_line(entry, code, words):
    text = net_of(entry, "{type: ReLU}", head=BLOCKS)
    found = only_error(text)
    assert (found.code, found.line) == (code, text.count("\n") - 1)
    assert words in f"{found.message} {found.hint}"


def test_a_block_cannot_read_a_blob_of_the_net_by_chance():
    head = "block: {name: b, layer: {type: A, bottom: data}}"
    assert "only its own blobs" in only_error(net_of("{name: x, use: b}", head=head)).hint


@pytest.mark.parametrize(
    ("blocks", "path"),
    [
        ("{name: a, layer: {use: a, if: false}}", "a -> a"),
        ("[{name: a, layer: {use: b}}, {name: b, layer: {layer: {use: a}}}]", "a -> b -> a"),
        ("{name: a, arguments: {next: a}, layer: {use: $next}}", "a -> a"),
    ],
)
def test_a_block_that_uses_itself_is_refused(blocks, path):
    found = only_error(net_of("{use: a}", head=f"block: {blocks}"))
    assert found.code == "cycle"
    assert path in found.message


def chain_of_blocks(count, uses):
    body = "{{name: x, use: b{0}}}, {{name: y, use: b{0}}}" if uses == 2 else "{{use: b{0}}}"
    blocks = [f"- {{name: b{n + 1}, layer: [{body.format(n)}]}}\n" for n in range(count)]
    return net_of(
        f"{{use: b{count}}}", head=f"block:\n- {{name: b0, layer: []}}\n{''.join(blocks)}"
    )


@pytest.mark.parametrize(
    "text",
    [
        net_of("{type: A, repeat: 1000000000}"),
        net_of("{layer: [], repeat: $(10 ** 18)}"),
        net_of("{type: A, if: false, repeat: 1e9}"),
        net_of("{repeat: $n, layer: {repeat: $n, layer: []}}", head="variables: {n: 1000}"),
        chain_of_blocks(30, uses=2),
        chain_of_blocks(40, uses=1),
        chain_of_blocks(3000, uses=1),
    ],
    ids=range(7),
)
def test_too_large_a_net_is_refused_before_it_is_written(text, monkeypatch):
    monkeypatch.setattr("caffelike.config.expansion.budget.MAX_STEPS", 200)
    found = only_error(text)
    assert found.code == "too-large"
    assert "steps" not in found.message


@pytest.mark.parametrize(
    "entries",
    [
        "{name: x, if: $on, use: bN}, {name: y, if: $(depth > 0), use: bN}",
        "{repeat: $two, use: bN, with: {depth: $(2 * depth + i)}}",
        "{repeat: $two, use: bN, with: {depth: $previous}}",
        "{repeat: $two, use: bN, with: {depth: $(depth + 1)}}",
        "{repeat: [1, 2], use: $('bN'), with: {depth: $item}}",
        "{if: $on, layer: [{name: x, use: bN}, {name: y, use: bN}]}",
    ],
)
def test_blocks_that_double_each_other_by_conditions_are_counted_first(entries, monkeypatch):
    def text(count):
        head = "variables: {on: true, two: 2}\nblock:\n"
        for n in range(count + 1):
            body = entries.replace("N", str(n - 1)) if n else "{type: ReLU}"
            head += f"- {{name: b{n}, arguments: {{depth: 1}}, layer: [{body}]}}\n"
        return net_of(f"{{use: b{count}}}", head=head)

    assert len(expanded(text(4)).layer) == 1 + 2**4
    monkeypatch.delattr(LayerWriter, "_layer")
    assert only_error(text(15 if "layer" in entries else 24)).code == "too-large"


def test_a_repeat_is_refused_once_its_first_rounds_show_that_it_cannot_fit(monkeypatch):
    written = []
    monkeypatch.setattr(LayerWriter, "_layer", lambda *_: written.append(1))
    text = net_of("{repeat: $(30000), layer: [{type: A, if: true}, {if: true, layer: {type: B}}]}")
    assert only_error(text).code == "too-large"
    assert len(written) < 2000


def test_the_count_of_one_use_is_not_taken_for_that_of_a_smaller_one(monkeypatch):
    monkeypatch.setattr("caffelike.config.expansion.budget.MAX_ENTRIES", 150)
    head = """
    block:
    - {name: inner, arguments: {n: 0}, layer: [{repeat: $n, layer: [{type: ReLU}]}]}
    - {name: outer, arguments: {m: 0}, layer: [{use: inner, with: {n: $m}}]}
    """
    uses = "{name: u, repeat: [30, 1, 1, 1], use: outer, with: {m: $item}}"
    assert len(expanded(net_of(uses, head=head)).layer) == 1 + 33
