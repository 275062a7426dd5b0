"""`$name` and `$(expression)`, and the files that they must leave alone."""

import pytest

from caffelike.diagnostics import CaffelikeError
from tests.config.expansion.support import expanded, net_of, only_error

VARIABLES = "{n: 7, x: 0.5, word: ReLU, on: true, nothing: null, l: [3, 4, 6], m: {depth: 2}}"


def name_for(template):
    return expanded(f'variables: {VARIABLES}\nname: "{template}"').name


@pytest.mark.parametrize(
    ("template", "text"),
    [
        ("$n", "7"),
        ("conv$n.w", "conv7.w"),
        ("$(n)x", "7x"),
        ("$$n costs $$$n", "$n costs $7"),
        ("$(1 + 2 * n - 4 / 2)", "13"),
        ("$(n // 2)_$(n % 2)_$(-n)_$(2 ** 10)_$(n / 2)_$(2 ** -1)", "3_1_-7_1024_3.5_0.5"),
        ("$(round(n * x))_$(ceil(n * x))_$(floor(n * x))_$(abs(-x))", "4_4_3_0.5"),
        ("$(sqrt(16))_$(log2(8))_$(min(l))_$(max(l, n))_$(sum(l))_$(len(l))", "4_3_3_7_13_3"),
        ("$(l[0])$(l[-1])$(l[::-1][0])$(len(l[1:]))$(m.depth)$(sum(range(2, 8, 2)))", "3662212"),
        ("$('a' if 1 < n <= 7 and not nothing else 'b')", "a"),
        ("$(word == 'ReLU')_$(n == 7.0)_$(4 in l)_$(n not in [l, 7])", "true_true_true_false"),
        ("$(nothing == null)_$(on == true)_$(word != null)_$(on or 1 / 0)", "true_true_true_true"),
        ("$(')')", ")"),
    ],
)
def test_an_expression_has_its_value(template, text):
    assert name_for(template) == text


@pytest.mark.parametrize(
    ("template", "code", "words"),
    [
        ("$wrod", "unknown-variable", "did you mean `word`"),
        ("$n_and_more_text", "unknown-variable", "$(n)_and_more_text"),
        ("${n}", "bad-expression", "`$(...)`"),
        ("5 $", "bad-expression", "`$$`"),
        ("$(n + 1", "bad-expression", "never closed"),
        ("$($n + 1)", "bad-expression", "needs no `$`"),
        ("$(on && on)", "bad-expression", "`and`"),
        ("$(n ^ 2)", "bad-expression", "`**`"),
        ("$(n // 0)", "bad-expression", "divides by zero"),
        ("$(sqrt(-1))", "bad-expression", "no value for -1"),
        ("$((-8) ** x)", "bad-expression", "no value"),
        ("$(min([]))", "bad-expression", "no value"),
        ("$(l[3])", "bad-expression", "its length is 3"),
        ("$(m.dept)", "bad-expression", "did you mean `depth`"),
        ("$(word * 9)", "bad-value", "`word` must be a number, but it is `ReLU`"),
        ("$(1 if word else 2)", "bad-value", "`true` or `false`"),
        ("a$l", "bad-value", "it is a list"),
        ("a$nothing", "bad-value", "it is `null`"),
        ("$(open('f'))", "bad-expression", "no function `open`"),
        ("$(word.upper())", "bad-expression", "cannot hold"),
        ("$(word.__class__)", "bad-expression", "must be a mapping"),
        ("$([n for n in l])", "bad-expression", "cannot hold"),
        ("$(9 ** 9 ** 9)", "too-large", "too large"),
        ("$(2 ** 65)", "too-large", "too large"),
        ("$(1e308 * 10)", "too-large", "too large"),
        ("$(len(range(10 ** 18)))", "too-large", "100,000"),
        ("$(" + "-" * 900 + "1)", "too-large", "64 deep"),
        ("$(" + "1+" * 600 + "1)", "bad-expression", "1,000 characters"),
    ],
)
def test_a_wrong_expression_is_refused_where_it_stands(template, code, words):
    found = only_error(f'variables: {VARIABLES}\nname: "{template}"')
    assert (found.code, found.line) == (code, 2)
    assert words in f"{found.message} {found.hint}"


def test_variables_read_each_other_in_any_order():
    assert expanded("variables: {c: $(b * 2), b: $(a + 1), a: 2}\nname: $c").name == "6"


def test_a_value_passes_through_as_it_was_written():
    for text in ("1.10", "007", "no", "1e-4"):
        assert expanded(f"variables: {{v: {text}}}\nname: $v").name == text


def test_lists_are_spliced_mappings_are_copied_and_null_is_left_out():
    head = "variables: {size: [3, 5], none: null, filler: {type: gaussian, std: $none}}"
    entry = "{type: Convolution, convolution_param: {kernel_size: [1, $size], pad: $none, "
    settings = expanded(net_of(entry + "weight_filler: $filler}}", head=head)).layer[1]
    assert str(settings.convolution_param).split() == [
        *("kernel_size:", "1", "kernel_size:", "3", "kernel_size:", "5"),
        *("weight_filler", "{", "type:", '"gaussian"', "}"),
    ]


def test_prototxt_takes_bare_and_quoted_templates():
    text = """variables { w: [4, 8] kind: "ReLU" }
    layer { name: "a$(w[1])" type: $kind relu_param { negative_slope: $(max(w[0], 2) / (1+7)) }}"""
    (layer,) = expanded(text, "net.prototxt").layer
    assert (layer.name, layer.type, layer.relu_param.negative_slope) == ("a8", "ReLU", 0.5)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.prototxt", 'layer { type: "ReLU" bottom: "$x" top: "${y}" } layer { type: "$$" }'),
        ("a.prototxt", '# use if\nlayer { type: "ReLU" bottom: "$x" top: "${y}" }layer{type:"$$"}'),
        ("a.yaml", 'layer: [{type: ReLU, bottom: $x, top: "${y}"}, {type: $$}]'),
        ("a.yaml", 'variables: &x $x\nlayer: [{type: ReLU, bottom: *x, top: "${y}"}, {type: $$}]'),
        ("a.yaml", 'block: {a: &x $x}\nlayer: [{type: ReLU, bottom: *x, top: "${y}"}, {type: $$}]'),
    ],
)
def test_a_file_that_does_not_opt_in_is_taken_as_it_stands(name, text):
    first, second = expanded(text, name).layer
    assert (first.name, first.bottom, first.top) == ("", ["$x"], ["${y}"])
    assert (second.type, second.bottom, second.top) == ("$$", [], [])


def test_variables_with_anchors_count_in_a_file_that_opts_in():
    text = "variables: {n: &n 2}\nlayer: [{type: ReLU, name: r$n, repeat: *n}]"
    assert [layer.name for layer in expanded(text).layer] == ["r2.0", "r2.1"]


@pytest.mark.parametrize(
    ("variables", "code", "words"),
    [
        ("{a: $b, b: $(c + 1), c: $a}", "cycle", "a -> b -> c -> a"),
        ("{a: $(a + 1)}", "cycle", "a -> a"),
        ("{a: required}", "missing-field", "--set a="),
        ("{batch-size: 1}", "bad-value", "letters, digits and `_`"),
        ("{lambda: 1}", "bad-value", "reserve"),
        ("[a, b]", "bad-value", "a block of fields"),
    ],
)
def test_wrong_variables_are_refused(variables, code, words):
    found = only_error(f"variables: {variables}")
    assert found.code == code
    assert words in f"{found.message} {found.hint}"


@pytest.mark.parametrize("doubled", ['"$v{0}$v{0}"', "[$v{0}, $v{0}]", "{{a: $v{0}, b: $v{0}}}"])
def test_variables_cannot_double_each_other_without_end(doubled, monkeypatch):
    monkeypatch.setattr("caffelike.config.expansion.budget.MAX_VALUE_STEPS", 20_000)
    lines = "".join(f"  v{n + 1}: {doubled.format(n)}\n" for n in range(60))
    assert only_error(f"variables:\n  v0: x\n{lines}").code == "too-large"


@pytest.mark.parametrize("link", ["$v{}", "{{a: $v{}}}", "[{{a: [{{b: $v{}}}]}}]"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_long_chain_of_variables_never_overflows_the_stack(link, order):
    lines = [f"  v{n + 1}: {link.format(n)}\n" for n in range(2000)][::order]
    text = f"name: x\nvariables:\n  v0: 1\n{''.join(lines)}"
    if link == "$v{}" and order == 1:
        assert expanded(text).name == "x"
    else:
        assert only_error(text).code == "too-large"


@pytest.mark.parametrize("value", ["${n * 2}", "$n * 2"])
def test_arithmetic_outside_its_parentheses_gets_a_hint(value):
    found = only_error(f"variables {{ n: 1 }} state {{ level: {value} }}", "net.prototxt")
    assert "$(width * 2)" in found.hint


def test_a_plain_file_with_a_word_of_the_language_still_recovers_from_lost_braces():
    with pytest.raises(CaffelikeError) as raised:
        expanded("# use: this\n" + 'layer { type: "ReLU"\n' * 70, "net.prototxt")
    assert {item.code for item in raised.value.diagnostics} == {"unbalanced-brace"}
