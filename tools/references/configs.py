"""The pages of the solver's fields, the net's, the stored messages and the library's blocks."""

import re
from pathlib import Path

import yaml

import caffelike
from references import cell, table
from references.schema import BLOCKS, MESSAGES, Schema

LIBRARY = Path(caffelike.__file__).parent / "config/library"
# A solver's field goes under the first title whose pattern matches the start of its name.
SOLVER_TOPICS = {
    "Nets and weights": r"(train_|test_)?(net|state)|weights",
    "Length": r"max_iter|epochs|iter_size|random_seed",
    "Update rule": r"type|solver_type|momentum|delta|rms|weight_decay|regularization|clip",
    "Learning rate": r"base_lr|lr_|min_lr|gamma|power|step|warmup|plateau",
    "Tests and early stopping": r"test_|monitor|min_delta|early|eval_type|ap_version|show_per",
    "Snapshots": r"snapshot|model_folder",
    "Progress": r"display|average_loss|debug_info|tensorboard",
    "Device and the rest": r"",
}
# An argument means this in every block of the library, unless a comment beside it says more.
ARGUMENTS = {
    "activation": "The type of the activation layer",
    "average": "Let the shortcut pool, and not stride",
    "bias": "Learn a bias",
    "causal": "Each position sees only those up to itself",
    "class_token": "Put a learned vector before the patches",
    "depth": "How many blocks follow each other",
    "dilation": "The distance between the kernel's taps",
    "drop_path": "The chance that training drops a branch",
    "dropout": "The share of a branch's values that training drops",
    "eps": "What the normalization adds to the variance",
    "expansion": "`hidden` as a multiple of `inputs`",
    "filler": "What the weights start as",
    "gain": "What the normalization's scale starts at",
    "gate": "The type of the layer that gives the channels' weights",
    "group": "The groups of channels that the convolution keeps apart",
    "heads": "The number of heads",
    "hidden": "The width inside",
    "in_place": "Overwrite the bottom",
    "inputs": "The width of the bottom",
    "kernel": "The side of the kernel",
    "layer_scale": "What a learned factor on each branch starts at",
    "masked": "Take Attention's mask as a second bottom",
    "momentum": "PyTorch's: each batch's share in the running statistics",
    "names": "What its layers are called",
    "naming": "Name the layers as `timm`, or as Hugging Face's `vit` or `dinov2`",
    "norm": "Normalize after each convolution",
    "pad": "The zeros on each side",
    "patch": "The side of a patch",
    "project": "Give the shortcut a convolution, as it needs if the input is not `width` wide",
    "qkv_bias": "Learn a bias for queries, keys and values",
    "shortcut": "Add the input to the result",
    "squeeze": "The hidden width of a `squeeze_excite`",
    "squeeze_activation": "The activation inside that",
    "stride": "What height and width are divided by",
    "vocabulary": "The number of indices",
    "width": "The channels of the top, or the length of its vectors",
    "widths": "The channels at each level",
}
NEW_FIELDS = r"Fields marked \* are not in Caffe."


def solver_page(schema: Schema) -> list[str]:
    message = MESSAGES["SolverParameter"]
    introduction = (
        "A solver file says how to train a net, in prototxt or YAML. "
        f"[Training](../guides/training.md)\nshows how its fields work together. {NEW_FIELDS}"
    )
    paragraphs, left = ["# Solver fields", introduction], list(message.fields_by_name)
    for topic, pattern in SOLVER_TOPICS.items():
        names = [name for name in left if re.match(pattern, name)]
        left = [name for name in left if name not in names]
        paragraphs += [f"## {topic}", schema.table(message, topic, names)]
    return paragraphs


def net_page(schema: Schema) -> list[str]:
    introduction = (
        "What a net and every layer may have. [Layers](layers.md) has each type's own settings, "
        "and\n[Configs](../guides/config.md) the syntax. [Variables, blocks and imports]"
        f"(../guides/blocks.md) are\nwritten out before these fields are read. {NEW_FIELDS}"
    )
    layer = MESSAGES["LayerParameter"]
    common = [name for name in layer.fields_by_name if name not in BLOCKS]
    paragraphs = ["# Net fields", introduction]
    paragraphs += schema.section(MESSAGES["NetParameter"], "## NetParameter")
    paragraphs += schema.section(layer, "## LayerParameter", common)
    for name in ("ParamSpec", "NetStateRule", "NetState"):
        paragraphs += schema.section(MESSAGES[name], f"## {name}")
    title = "## A layer's blocks of settings"
    return [*paragraphs, title, schema.table(layer, title, sorted(BLOCKS))]


def messages_page(schema: Schema) -> list[str]:
    """All that no other page has."""
    introduction = (
        "The messages of weights, snapshots and databases, and the syntaxes before 2015, which are "
        "upgraded\non reading. In Python they are in `caffelike.proto.caffe_pb2`. " + NEW_FIELDS
    )
    paragraphs = ["# Stored and old messages", introduction]
    for name, message in sorted(MESSAGES.items()):
        if not schema.is_shown(message):
            paragraphs += schema.section(message, f"## {name}")
    return paragraphs


def library_page() -> list[str]:
    introduction = (
        "The [blocks](../guides/blocks.md) that `import: NAME` brings. Layers are named as in "
        "torchvision and\ntimm; PyTorch's `bn1` is the BatchNorm `bn1` and the Scale `bn1.scale`. "
        "Expansion knows no shapes, so\na block that must know the width of its input takes it as "
        "an argument."
    )
    paragraphs = ["# The block library", introduction]
    for path in sorted(LIBRARY.glob("*.yaml")):
        text = path.read_text(encoding="utf-8")
        file = yaml.load(text, yaml.BaseLoader)  # every value stays as it is written
        brings = f"It also brings the blocks of `{file['import']}`." if "import" in file else ""
        paragraphs += [f"## import: {path.stem}", f"{_comment_above(text, 0)} {brings}".strip()]
        for block in file["block"]:
            paragraphs += _describe_block(block, text)
    return paragraphs


def _describe_block(block: dict, text: str) -> list[str]:
    start = re.search(rf"^  - name: {block['name']}$", text, re.MULTILINE).start()
    header = text[start : text.index("    layer:", start)]
    rows = []
    for name, default in block.get("arguments", {}).items():
        note = re.search(rf"^ +{name}: .*  # (.*)", header, re.MULTILINE)
        shown = re.sub("['\"]", "", str(default)) if not isinstance(default, str) else default
        meaning = note[1][0].upper() + note[1][1:] if note else ARGUMENTS[name]
        rows.append([f"`{name}`", f"`{shown}`", cell(meaning)])
    bottoms = f" Its bottoms are `{'`, `'.join(block['input'])}`." if "input" in block else ""
    arguments = [table(["Argument", "Default", "Meaning"], rows)] if rows else []
    return [f"### {block['name']}", _comment_above(text, start) + bottoms, *arguments]


def _comment_above(text: str, position: int) -> str:
    """At the position 0, the comment that the file starts with."""
    lines = r"(?: *#.*\n)*"
    found = re.search(lines + r"\Z", text[:position]) if position else re.match(lines, text)
    return cell(re.sub(r"^ *#", "", found[0], flags=re.MULTILINE))
