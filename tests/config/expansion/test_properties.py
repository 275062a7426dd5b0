"""Random nets of blocks, held against flat nets that are built here by plain recursion."""

import json
import random
import sys
from pathlib import Path

import pytest
from google.protobuf import text_format

from caffelike.cli import main
from caffelike.config import load_net
from caffelike.diagnostics import CaffelikeError, Report, Source
from caffelike.proto import pb
from tests.config.expansion.support import net_of

# Each as it is written, and what it means for a width `w`, an index `i` and the net's `base`.
FORMULAS = {
    "$w": lambda w, i, base: w,
    "$(w * 2 + i)": lambda w, i, base: w * 2 + i,
    "$(max(w // 3, base))": lambda w, i, base: max(w // 3, base),
    "$(w if i % 2 == 0 else base + 1)": lambda w, i, base: w if i % 2 == 0 else base + 1,
}
CONDITIONS = {"$(w > 4)": lambda w, i: w > 4, "$(i != 1)": lambda w, i: i != 1}


def random_entries(rng, blocks, depth):
    entries = []
    for number in range(rng.randint(1, 3)):
        entry, kind = {"name": f"n{number}"}, rng.choice("llsugg"[: 6 if depth else 4])
        if kind == "u" and blocks:
            entry["use"] = rng.choice(list(blocks))
            if rng.random() < 0.7:
                entry["with"] = {"w": rng.choice(list(FORMULAS))}
        elif kind == "g":
            entry["layer"] = random_entries(rng, blocks, depth - 1)
        elif kind == "s":
            entry |= {"type": "Eltwise", "bottom": ["$previous", "$input"]}
        else:
            width = rng.choice(list(FORMULAS))
            entry |= {"type": "InnerProduct", "inner_product_param": {"num_output": width}}
        if number and rng.random() < 0.3:
            entry["if"] = rng.choice(list(CONDITIONS))
        if rng.random() < 0.4:
            entry |= rng.choice([{"repeat": rng.randint(1, 3)}, {"repeat": [3, 8], "item": "w"}])
        entries.append(entry)
    return entries


def random_config(rng):
    blocks = {}
    for name in ("a", "b", "c"):
        body = random_entries(rng, blocks, 1)
        blocks[name] = {"name": name, "arguments": {"w": rng.randint(1, 9)}, "layer": body}
    body = {"name": "net", "layer": random_entries(rng, blocks, 2)}
    return {
        "variables": {"base": rng.randint(1, 9), "w": "$(base + 2)", "i": 0},
        "block": list(blocks.values()),
        "layer": [{"name": "data", "type": "Input"}, body],
    }


def flat_net(config, base):
    """Blobs are lists of one name, so that a use can rename its output everywhere."""
    blocks, layers = {block["name"]: block for block in config["block"]}, []

    def run(entries, path, blob, w, i):
        start = blob
        for entry in entries:
            name, over, before = f"{path}{entry['name']}", entry.get("repeat"), blob
            rounds = [(name, w, i)]
            if over is not None:
                widths = over if isinstance(over, list) else [w] * over
                rounds = [(f"{name}.{k}", width, k) for k, width in enumerate(widths)]
            for own_name, width, index in rounds:
                if "if" not in entry or CONDITIONS[entry["if"]](width, index):
                    blob = write(entry, own_name, blob, start, width, index)
                    blob[0] = own_name
            if blob is not before:
                blob[0] = name
        return blob

    def write(entry, name, blob, start, w, i):
        if "layer" in entry:
            return run(entry["layer"], f"{name}.", blob, w, i)
        if "use" in entry:
            block = blocks[entry["use"]]
            given = entry.get("with") and FORMULAS[entry["with"]["w"]](w, i, base)
            return run(block["layer"], f"{name}.", blob, given or block["arguments"]["w"], 0)
        layer = pb.LayerParameter(name=name, type=entry["type"])
        if settings := entry.get("inner_product_param"):
            layer.inner_product_param.num_output = FORMULAS[settings["num_output"]](w, i, base)
        bottoms = {"Input": [], "Eltwise": [blob, start]}.get(layer.type, [blob])
        layers.append((layer, bottoms, top := [name]))
        return top

    run(config["layer"], "", None, base + 2, 0)
    for layer, bottoms, top in layers:
        layer.bottom[:], layer.top[:] = [blob[0] for blob in bottoms], top
    return pb.NetParameter(layer=[layer for layer, _, _ in layers])


def as_prototxt(mapping):
    def field(name, value):
        if isinstance(value, dict):
            return f"{name} {{\n{as_prototxt(value)}}}\n"
        if isinstance(value, list) and isinstance(value[0], dict):
            return "".join(field(name, item) for item in value)
        return f"{name}: {value if str(value).startswith('$') else json.dumps(value)}\n"

    return "".join(field(*pair) for pair in mapping.items())


def convert(*args):
    with pytest.raises(SystemExit, match="0"):
        main(["convert", *args])


@pytest.mark.parametrize("seed", range(40))
def test_a_config_with_blocks_equals_its_expansion(seed):
    config = random_config(random.Random(seed))
    Path("a.yaml").write_text(json.dumps(config, indent=1))
    Path("b.prototxt").write_text(as_prototxt(config))
    convert("a.yaml", "c.prototxt")
    convert("b.prototxt", "d.yaml")
    for name in ("a.yaml", "b.prototxt", "c.prototxt", "d.yaml"):
        assert load_net(name).message == flat_net(config, config["variables"]["base"]), name
    convert("d.yaml", "flat.prototxt", "--expand", "--set", "base=11")
    written = text_format.Parse(Path("flat.prototxt").read_text(), pb.NetParameter())
    assert written == flat_net(config, 11)


@pytest.mark.parametrize("seed", range(10))
def test_a_damaged_config_gives_a_net_or_an_error_with_a_place(seed):
    rng = random.Random(seed)
    config = random_config(rng)
    junk = ["null", "[]", "{}", "$", "$(", "-1", "[1, {a: 2}]", '""', "$input", "$i", "required"]
    for name, text in (("a.yaml", json.dumps(config)), ("b.prototxt", as_prototxt(config))):
        for _ in range(15):
            words = text.split(" ")
            place = rng.randrange(len(words))
            words[place] = rng.choice(rng.choice([junk, words])) + "," * words[place].endswith(",")
            try:
                assert load_net(Source(name, " ".join(words))).message.IsInitialized()
            except CaffelikeError as error:
                assert all(item.line and str(item) for item in error.diagnostics)


def calls_in(action):
    count = 0

    def tick(*_):
        nonlocal count
        count += 1

    sys.setprofile(tick)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize(
    "entry",
    [
        "{name: r, use: residual, with: {width: 4}, repeat: $n}",
        "{name: t, use: transformer, with: {width: 4, heads: 2, depth: $n}}",
        "{type: ReLU, repeat: $(range(20 * n)), if: $(item % 2 == 0)}",
        "{repeat: $n, layer: {type: Convolution, convolution_param: {kernel_sise: 1}}}",
    ],
)
def test_ten_times_the_repeats_is_at_most_twelve_times_the_work(entry):
    """Work is every call of a function, less those for no repeats, which read the files."""
    Path("net.yaml").write_text(
        net_of(entry, head="import: [resnet, transformer]\nvariables: {n: 0}")
    )

    def work(n):
        return calls_in(lambda: load_net("net.yaml", Report(), {"n": n}))

    work(1)  # fills the caches
    none, some, many = work(0), work(8), work(80)
    assert 8 < (many - none) / (some - none) <= 12
