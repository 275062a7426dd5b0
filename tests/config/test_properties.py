"""Seeded properties of the readers and writers."""

import contextlib
import random
import re
import struct

import numpy as np
import pytest
import yaml
from google.protobuf import text_format

import caffelike
from caffelike.config import Config, parse
from caffelike.config.binding import is_repeated, required_fields
from caffelike.config.scalars import INTEGER_RANGES, PATH_FIELDS
from caffelike.config.writing import to_prototxt, to_yaml
from caffelike.diagnostics import Report, Source
from caffelike.proto import pb
from tests.interop.torch import t7_writer
from tests.validation.samples import NET, SOLVER, YAML_NET

WORDS = ["", "on", "no", "null", "~", "1e-4", "a b", "a: b", "#", "*x", "<<", "- ", "'", '"', "{"]
WORDS += [
    "\xe9",
    "\u5377",
    "\U0001f600",
    "\u201cq\u201d",
    "\xa0",
    "\u2028",
    "\ufeff",
    "\\",
    "layer",
]
CONTROLS = ["\n", "\t", "\r", "\0", "\x7f", "\x85"]
JUNK = [*"{}[]<>:,;\"'#\\\n\t -&*!|=", "\0", "\udc93", "\u201c", "layer", "<<", "---", "&a ", "*a"]
NUMBERS = ["0", "-1", "1", "7", "100000", "2147483647", "4294967296", "1e38", "nan", "0.5"]


def random_value(rng, field):
    if field.enum_type:
        return rng.choice(field.enum_type.values).number
    if field.type == field.TYPE_STRING:
        parts = WORDS if field.name in PATH_FIELDS else WORDS + CONTROLS
        return "".join(rng.choices(parts, k=rng.randint(1, 3)))
    if field.type == field.TYPE_BOOL:
        return rng.random() < 0.5
    if field.type in INTEGER_RANGES:
        least, most = INTEGER_RANGES[field.type]
        return rng.choice([least, most, rng.randint(0, 99), rng.randint(least, most)])
    [any_float] = struct.unpack("f", rng.randbytes(4))
    return rng.choice([0.0, 1e-4, -np.inf, 3.0, 1.0 if np.isnan(any_float) else any_float])


def fill(rng, message):
    schema = message.DESCRIPTOR
    names = rng.sample(list(schema.fields_by_name), min(len(schema.fields), rng.randint(0, 6)))
    for name in [*names, *required_fields(schema)]:
        field, target = schema.fields_by_name[name], getattr(message, name)
        for _ in range(rng.randint(1, 3) if is_repeated(field) else 1):
            if field.message_type:
                fill(rng, target.add() if is_repeated(field) else target).SetInParent()
            elif is_repeated(field):
                target.append(random_value(rng, field))
            else:
                setattr(message, name, random_value(rng, field))
    return message


def spell_value(rng, field, value):
    """One of the ways in which the text format may write a value."""
    if field.message_type:
        opener, closer = rng.choice(["{}", "<>"])
        return opener + spell(rng, value) + closer
    if field.enum_type:
        return rng.choice([field.enum_type.values_by_number[value].name, str(value)])
    if isinstance(value, str):
        escapes = [
            lambda c: "".join(f"\\{byte:03o}" for byte in c.encode()),
            lambda c: "".join(f"\\x{byte:02x}" for byte in c.encode()),
            lambda c: c if c.isprintable() and c not in "\\'\"" else escapes[0](c),
        ]
        quote, cut = rng.choice("'\""), rng.randint(0, len(value))
        parts = ["".join(map(rng.choice(escapes), part)) for part in (value[:cut], value[cut:])]
        return " ".join(quote + part + quote for part in parts)
    if isinstance(value, bool):
        return rng.choice(["true", "True", "t", "1"] if value else ["false", "False", "f", "0"])
    if isinstance(value, int):
        return rng.choice([str(value), hex(value), oct(value).replace("0o", "0")])
    return rng.choice([repr(value), f"{value:.17E}".replace("INF", "inf"), repr(value)])


def spell(rng, message):
    gaps = [" ", "\n", "\t", ' # a "comment" {\n', ", ", "; "]
    entries = []
    for field, value in message.ListFields():
        texts = [spell_value(rng, field, v) for v in (value if is_repeated(field) else [value])]
        if is_repeated(field) and rng.random() < 0.5:
            texts = [f"[{', '.join(texts)}]"]
        colon = rng.choice([":", " : ", *([" "] if texts[0][0] in "{<" else [])])
        entries.append("".join(field.name + colon + text + rng.choice(gaps) for text in texts))
    rng.shuffle(entries)
    return "".join(entries)


def random_messages(count):
    for seed in range(count):
        rng = random.Random(seed)
        yield rng, fill(rng, rng.choice([pb.NetParameter, pb.SolverParameter, pb.LayerParameter])())


def read(name, text, like):
    report = Report()
    config = parse(Source(name, text), type(like)(), report)
    assert report.errors == [], text
    return config


def test_the_parser_agrees_with_protobufs():
    for rng, message in random_messages(400):
        for text in (spell(rng, message), text_format.MessageToString(message)):
            assert read("a", text, message).message == text_format.Parse(text, type(message)())


def test_prototxt_to_yaml_and_back_is_the_identity():
    for _, message in random_messages(400):
        as_yaml = to_yaml(read("a", text_format.MessageToString(message), message))
        back = to_prototxt(read("a.yaml", as_yaml, message))
        assert text_format.Parse(back, type(message)()) == message


def test_other_yaml_readers_see_the_same_values():
    solver = pb.SolverParameter(net="no", type="1e-4", base_lr=1e-8, gamma=2, max_iter=3)
    expected = {"net": "no", "type": "1e-4", "base_lr": 1e-8, "gamma": 2, "max_iter": 3}
    assert yaml.safe_load(to_yaml(Config(solver))) == expected


def mutated(rng, text):
    for _ in range(rng.randint(1, 3)):
        at, lines = rng.randint(0, len(text)), text.split("\n")
        swaps = {r"\d+": NUMBERS, r'(?<=type: ")\w+|(?<=type: )\w+': caffelike.layer_type_list()}
        pattern = rng.choice(list(swaps))
        match rng.randrange(5):
            case 0:
                text = text[:at] + rng.choice(JUNK) + text[at:]
            case 1:
                text = text[:at] + text[at + rng.choice([1, 5, 40, 9999]) :]
            case 2:
                lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
                text = "\n".join(lines)
            case _ if found := list(re.finditer(pattern, text)):
                start, end = rng.choice(found).span()
                text = text[:start] + rng.choice(swaps[pattern]) + text[end:]
    return text


@pytest.mark.parametrize("name", ["a.prototxt", "a.yaml", "solver.prototxt"])
def test_a_mutated_config_gives_only_diagnostics_that_point_into_a_file(write, name):
    text = {"a.prototxt": NET, "a.yaml": YAML_NET, "solver.prototxt": SOLVER}[name]
    rng, refused = random.Random(name), 0
    for _ in range(300):
        found = caffelike.validate(write(name, mutated(rng, text)))
        refused += any(item.severity == "error" for item in found)
        for item in found:
            assert str(item).encode().startswith(f"{item.file}:{item.line}:{item.column}".encode())
    assert refused > 100


@pytest.mark.parametrize("name", ["w.caffemodel", "w.h5", "w.t7"])
def test_mutated_weights_raise_only_our_errors(write, tmp_path, name):
    net = caffelike.Net("net.prototxt", caffelike.TEST, engine="numpy")
    if name.endswith("t7"):
        write(name, t7_writer.dumps(t7_writer.tensor(net.get_flat_params())))
    else:
        (net.save_hdf5 if name.endswith("h5") else net.save)(name)
    assert caffelike.validate("net.prototxt", weights=name) == []
    whole, rng, refused = (tmp_path / name).read_bytes(), random.Random(name), 0
    for _ in range(100):
        content = bytearray(whole[: rng.choice([None, None, rng.randrange(1, len(whole))])])
        for _ in range(rng.randint(1, 4)):
            content[rng.randrange(min(len(content), rng.choice([200, 9999])))] = rng.randrange(256)
        refused += bool(caffelike.validate("net.prototxt", weights=write(name, bytes(content))))
        with contextlib.suppress(caffelike.CaffelikeError):
            net.copy_from(name)
    assert refused > 20
