"""`validate`, `summary`, `convert` and `schema`, and their pages in the manual."""

import ast
import errno
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

import caffelike
from caffelike.cli import main
from caffelike.config import load_net
from tests.validation.samples import NET, SOLVER, YAML_NET, changed

ROOT = Path(__file__).parents[2]


@pytest.fixture
def run(write, capsys):
    def run(*args):
        with pytest.raises(SystemExit) as stopped:
            main(list(args))
        return stopped.value.code, capsys.readouterr().out

    return run


def test_the_exit_status_counts_warnings_only_when_strict(run, write):
    write("warned.prototxt", changed(NET, 'name: "gate"', 'name: "edges"'))
    assert run("validate", "net.prototxt") == (0, "Checked 1 file: 0 errors and 0 warnings.\n")
    assert run("validate", "warned.prototxt")[0] == 0
    assert run("validate", "--strict", "warned.prototxt")[0] == 1
    assert run("validate")[0] == 2


def test_json_always_has_a_file_a_line_and_a_column(run, write):
    write("solver.prototxt", SOLVER)
    status, out = run("validate", "--format=json", "--set", "gamma=x", "solver.prototxt", "absent")
    places = [(d["file"], d["line"], d["column"]) for d in json.loads(out)["diagnostics"]]
    assert (status, places) == (1, [("--set", 1, 7), ("absent", 1, 1)])


def test_validating_imports_nothing_heavy(write):
    script = "import sys, caffelike; caffelike.validate('net.prototxt'); print(*sys.modules)"
    command = [sys.executable, "-c", f"import sys; sys.path[:0] = [{str(ROOT)!r}]; {script}"]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"llvmlite", "h5py", "lmdb", "PIL", "rich", "yaml"} & set(modules)


def test_summary_counts_parameters_flops_and_memory(run):
    layers = json.loads(run("summary", "net.prototxt", "--format", "json")[1])["layers"]
    assert layers[1] == {
        "name": "edges",
        "type": "Convolution",
        "tops": {"edges": [5, 6, 10, 10]},
        "parameters": 6 * 2 * 3 * 3 + 6,
        "flops": 2 * (5 * 6 * 10 * 10) * (2 * 3 * 3),
        "top_bytes": 4 * 5 * 6 * 10 * 10,
    }
    assert layers[4]["flops"] == 2 * 5 * 3 * 150
    assert re.search(r"^Total +567 +112\.50 k", run("summary", "net.prototxt")[1], re.MULTILINE)


def test_convert_keeps_the_net_and_never_overwrites_its_input(run):
    assert run("convert", "net.prototxt", "net.yaml")[0] == 0
    assert run("convert", "net.yaml", "back.prototxt")[0] == 0
    assert load_net("back.prototxt").message == load_net("net.prototxt").message
    assert run("convert", "net.prototxt", "./net.prototxt")[0] == 2
    assert Path("net.prototxt").read_text() == NET


def test_the_json_schema_takes_sound_configs_and_refuses_slips(run):
    schema = json.loads(run("schema")[1])
    jsonschema.Draft7Validator.check_schema(schema)
    validator = jsonschema.Draft7Validator(schema)
    for text in (YAML_NET, YAML_NET.replace("MAX", "max"), "net: a\nbase_lr: 1e-4\nx-notes: 1"):
        validator.validate(yaml.safe_load(text))
    for old, new in [("kernel_size", "kernel"), ("MAX", "MOST"), ("6", "-6"), ("msra", "he")]:
        assert not validator.is_valid(yaml.safe_load(changed(YAML_NET, old, new)))


def test_the_shipped_configs_have_no_errors():
    files = [path for end in ("prototxt", "yaml") for path in ROOT.glob(f"configs/**/*.{end}")]
    assert files
    assert [str(item) for item in caffelike.validate(*files) if item.severity == "error"] == []


def code_places(node):
    """The expressions of a syntax node that may be a diagnostic's code."""
    match node:
        case ast.keyword(arg="code", value=value):
            return [value]
        case ast.Assign(targets=[ast.Name(id="code" | "default_code")], value=value):
            return [value]
        case ast.Call(func=function, args=args):
            reports = re.search(
                r"warn\b|warn_each|refuse|is_choice|Diagnostic", ast.unparse(function)
            )
            return [arg for arg in args if reports and isinstance(arg, ast.Constant)]
    return []


def test_the_manual_lists_every_code_and_no_other():
    sources = [path.read_text("utf-8") for path in ROOT.glob("caffelike/**/*.py")]
    constants = {
        part.value
        for source in sources
        for node in ast.walk(ast.parse(source))
        for place in code_places(node)
        for part in ast.walk(place)
        if isinstance(part, ast.Constant) and isinstance(part.value, str)
    }
    codes = {text for text in constants if re.fullmatch(r"[a-z]+(-[a-z]+)+", text)}
    codes |= set(re.findall(r'\bcode="([a-z]+)"', "".join(sources)))
    page = (ROOT / "docs/reference/diagnostics.md").read_text("utf-8")
    listed = set(re.findall(r"^\| `([a-z-]+)` \|", page, re.MULTILINE))
    assert codes - listed == set()
    assert {code for code in listed if not any(f'"{code}"' in text for text in sources)} == set()


@pytest.mark.parametrize(
    "line",
    [
        "convert net.prototxt w.caffemodel",
        "convert net.prototxt solver.prototxt",
        "upgrade net.prototxt w.caffemodel",
        "upgrade w.caffemodel net.prototxt",
    ],
)
def test_a_file_of_another_kind_is_not_overwritten(run, write, line):
    write("solver.prototxt", SOLVER)
    caffelike.Net("net.prototxt", caffelike.TRAIN).save("w.caffemodel")
    target = Path(line.split()[-1])
    content = target.read_bytes()
    assert run(*line.split())[0] == 1
    assert target.read_bytes() == content


def test_an_unknown_flag_with_one_dash_is_named_in_full(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["summary", "-stage", "-level", "-fase=TEST", "net.prototxt"])
    assert "--fase" in capsys.readouterr().err


@pytest.mark.parametrize("errors", ["strict", "surrogateescape"])
def test_names_that_the_output_cannot_encode_are_no_error(run, write, monkeypatch, errors):
    write("net.prototxt", changed(NET, "gate", "\u95e8"))
    for line, written in [
        ("summary net.prototxt", b"\\u95e8"),
        ("convert net.prototxt -", "\u95e8".encode()),
    ]:
        output = io.BytesIO()
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(output, "cp1252", errors))
        assert run(*line.split())[0] == 0
        assert written in output.getvalue()


def test_output_to_a_full_disk_shows_no_traceback(write, monkeypatch):
    def full(text, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("click.echo", full)
    with pytest.raises(SystemExit, match="disk-full"):
        main(["summary", "net.prototxt"])
