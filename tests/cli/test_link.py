"""`caffelike link`, and the scripts and converters of a checkout that it makes work."""

import gzip
import json
import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from caffelike.cli import linked_caffe, main
from caffelike.compat.checkout import ASIDE, PROGRAMS, RECORD
from caffelike.engines.cuda.device import NoGpuError
from caffelike.formats.databases import Database
from caffelike.formats.datums import read_datums
from tests.platforms.marks import needs_sh, needs_symlinks

STORED = Path(__file__).parent / "stored" / "linked-1.json"
FORK = {
    "python/caffe/__init__.py": "from .pycaffe import Net\n",
    "python/caffe/pycaffe.py": "from ._caffe import Net\nprint 'never run'\n",
    "python/caffe/io.py": "raise SystemExit('never run')\n",
    "python/caffe/model_libs.py": "from caffe import layers as L\nfrom .proto import caffe_pb2\n",
    "python/caffe/extras/__init__.py": "",
    "python/caffe/extras/idle.py": "import caffe\nclass Idle(caffe.Layer): pass\n",
}
EXAMPLE = {
    "create.sh": """#!/usr/bin/env sh
set -e
BUILD=build/examples/mnist
BACKEND="lmdb"
$BUILD/convert_mnist_data.bin data/images \\
  data/labels examples/train_${BACKEND} --backend=${BACKEND}
""",
    "train.sh": "#!/usr/bin/env sh\n./build/tools/caffe train -solver examples/solver.prototxt $@",
    "examples/solver.prototxt": """net: "examples/net.prototxt" base_lr: 0.1 lr_policy: "fixed"
        max_iter: 20 test_iter: 1 test_interval: 20 snapshot_prefix: "examples/net"
        solver_mode: CPU""",
    "examples/net.prototxt": """
        layer { name: "in" type: "Data" top: "data" top: "label" transform_param { scale: 0.004 }
          data_param { source: "examples/train_lmdb" batch_size: 4 backend: LMDB } }
        layer { name: "idle" type: "Python" bottom: "label"
          python_param { module: "caffe.extras.idle" layer: "Idle" } }
        layer { name: "ip" type: "InnerProduct" bottom: "data" top: "ip"
          inner_product_param { num_output: 4 weight_filler { type: "gaussian" std: 0.01 } } }
        layer { name: "accuracy" type: "Accuracy" bottom: "ip" bottom: "label" top: "accuracy" }
        layer { name: "loss" type: "SoftmaxWithLoss" bottom: "ip" bottom: "label" top: "loss" }""",
}
PICTURES = (np.eye(4, 6) * 255).astype(np.uint8).reshape(4, 2, 3)
IMAGES = struct.pack(">4I", 2051, 4, 2, 3) + PICTURES.tobytes()
LABELS = struct.pack(">2I", 2049, 4) + bytes([3, 2, 1, 0])


def fill(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def contents(root):
    def of(path):
        return os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_bytes()

    return {path.relative_to(root): (of(path), path.lstat().st_mode) for path in root.rglob("*")}


@pytest.fixture
def run(capsys):
    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as end:
            main([*map(str, arguments)])
        output = "".join(capsys.readouterr())
        assert end.value.code == status, output
        return output

    return run


@pytest.fixture
def checkout(tmp_path):
    return fill(tmp_path / "it's a $fork", FORK)


def output_of(command, folder, **variables):
    options = {"stderr": subprocess.STDOUT, "text": True, "env": os.environ | variables}
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=False, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


@needs_sh
def test_the_scripts_of_an_example_run_in_a_checkout_that_has_moved(run, checkout):
    run("link", fill(checkout, EXAMPLE | {"data/images": IMAGES, "data/labels": LABELS}))
    moved = checkout.rename(checkout.with_name("moved here"))
    assert "Wrote 4 records" in output_of(["sh", "create.sh"], moved)
    log = output_of(["sh", "train.sh", "--engine", "numpy"], moved)
    assert "Test net output #0: accuracy = 1\n" in log
    assert (moved / "examples/net_iter_20.caffemodel").exists()


@pytest.mark.parametrize("flag", [["-gpu", "0,1"], ["--gpu=0,1"]])
def test_a_scripts_gpus_are_left_out_only_where_there_is_none(monkeypatch, capsys, flag):
    def no_gpu():
        raise NoGpuError("there is no driver")

    given = ["train", *flag, "-solver=s"]
    monkeypatch.setattr(linked_caffe, "device_count", lambda: 1)
    assert linked_caffe.without_absent_gpus(given) == given
    monkeypatch.setattr(linked_caffe, "device_count", no_gpu)
    assert linked_caffe.without_absent_gpus(given) == ["train", "-solver=s"]
    assert "multiply `iter_size` by 2" in capsys.readouterr().err
    assert linked_caffe.without_absent_gpus(["device_query", *flag]) == ["device_query", *flag]


SCRIPT = """
import multiprocessing, sys
sys.path.insert(0, "python")
import caffe, caffelike
from caffe import model_libs
import caffe.model_libs, caffe.io
from caffe.extras.idle import Idle

def facts():
    same = caffe.io is caffelike.io, model_libs is caffe.model_libs, model_libs.L is caffe.layers
    return caffe is caffelike and all(same) and issubclass(Idle, caffelike.Layer)

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(facts(), pool.apply(facts))
"""


def test_import_caffe_gives_caffelike_and_the_forks_own_modules(run, checkout):
    run("link", fill(checkout, {"script.py": SCRIPT}))
    assert output_of([sys.executable, "script.py"], checkout) == "True True\n"


def test_a_python_without_caffelike_is_told_which_to_use(run, checkout):
    run("link", checkout)
    command = [sys.executable, "-SE", "-c", "import caffe"]
    done = subprocess.run(command, cwd=checkout / "python", capture_output=True, check=False)
    assert f"does not have; use {sys.executable}" in done.stderr.decode()


def test_each_program_is_a_command(run):
    for name in {name for names in PROGRAMS.values() for name in names} - {"caffe"}:
        assert f"Usage: caffelike {name}" in run(name, "--help")


@needs_symlinks
def test_linking_can_be_repeated_and_undone_exactly(run, checkout):
    (checkout / "build").symlink_to(".build_release")  # as `make clean` may leave it
    before = contents(checkout)
    assert "build/examples/mnist/: convert_mnist_data[.bin]" in run("link", checkout)
    linked = contents(checkout)
    assert "already acts" in run("link", checkout) and contents(checkout) == linked
    run("link", "--undo", checkout)
    assert contents(checkout) == before
    assert "has not been linked" in run("link", "--undo", checkout, status=1)


def test_a_folder_that_was_not_there_comes_and_goes(run, tmp_path):
    run("link", tmp_path / "new")
    assert os.access(tmp_path / "new/build/tools/caffe.bin", os.X_OK)
    run("link", "--undo", tmp_path / "new")
    assert not (tmp_path / "new").exists()


@needs_symlinks
def test_a_built_caffe_makes_way_only_by_force_and_comes_back(run, checkout):
    fill(checkout, {".build_release/tools/caffe.bin": b"\x7fELF"})
    (checkout / ".build_release/tools/caffe").symlink_to("caffe.bin")
    (checkout / "build").symlink_to(".build_release")
    before = contents(checkout)
    assert "--force" in run("link", checkout, status=1) and contents(checkout) == before
    run("link", "--force", checkout)
    assert (checkout / f"build/tools/caffe.bin{ASIDE}").read_bytes() == b"\x7fELF"
    run("link", "--undo", checkout)
    assert contents(checkout) == before


@needs_symlinks
def test_a_package_elsewhere_is_not_touched(run, checkout, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/python").symlink_to(checkout / "python")
    before = contents(tmp_path)
    assert "others may use" in run("link", "--force", tmp_path / "project", status=1)
    assert contents(tmp_path) == before


def test_edits_survive_linking_again_and_undoing(run, checkout):
    run("link", checkout)
    edits = {"build/tools/caffe": "mine", "python/caffe/__init__.py": "mine too"}
    fill(checkout, edits)
    assert "already holds an earlier one" in run("link", "--force", checkout, status=1)
    assert "Left, since they have changed" in run("link", "--undo", checkout)
    kept = edits | {f"python/caffe/__init__.py{ASIDE}": FORK["python/caffe/__init__.py"]}
    assert {name: (checkout / name).read_text() for name in kept} == kept


@pytest.mark.parametrize("links_again", [True, False])
def test_git_may_bring_back_the_file_that_made_way(run, checkout, links_again):
    before = contents(checkout)
    run("link", checkout)
    fill(checkout, FORK)
    if links_again:
        assert "Made:\n  python/caffe/: __init__.py\n" in run("link", checkout)
    run("link", "--undo", checkout)
    assert contents(checkout) == before


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "later release"),
        ({"files": 3}, "damaged"),
        ({"folders": ["../x"]}, "damaged"),
    ],
)
def test_a_record_that_cannot_be_trusted_changes_nothing(run, checkout, change, words):
    run("link", checkout)
    fill(checkout, {RECORD: json.dumps(json.loads((checkout / RECORD).read_text()) | change)})
    before = contents(checkout)
    assert words in run("link", "--undo", checkout, status=1) and contents(checkout) == before


@pytest.mark.parametrize("links_again", [True, False])
def test_a_folder_that_was_linked_in_version_1_is_undone(run, tmp_path, links_again):
    old = fill(tmp_path / "old", json.loads(STORED.read_text()))
    if links_again:
        run("link", old)
        assert sys.executable in (old / "build/tools/caffe").read_text()
    run("link", "--undo", old)
    original = {"python/caffe/__init__.py": FORK["python/caffe/__init__.py"]}
    assert contents(old) == contents(fill(tmp_path / "original", original))


def records_of(path):
    return read_datums(list(Database(path)), None, None)


def test_mnist_is_converted_gzipped_or_in_pairs(run, tmp_path):
    fill(tmp_path, {"images": gzip.compress(IMAGES), "labels": LABELS})
    run("convert_mnist_data", "images", "labels", "db")
    pictures, labels = records_of(tmp_path / "db")
    assert (pictures.tolist(), labels) == (PICTURES[:, None].tolist(), [3, 2, 1, 0])
    run("convert_mnist_siamese_data", "images", "labels", "pairs", "--backend=lmdb")
    pairs, labels = records_of(tmp_path / "pairs")
    assert labels == [np.array_equal(*pair) for pair in pairs] and set(labels) == {0, 1}


@pytest.mark.parametrize(
    ("images", "labels", "words"),
    [
        (LABELS, IMAGES, "not an IDX file of images"),
        (IMAGES[:-1], LABELS, "ends before its 4 images"),
        (IMAGES, struct.pack(">2I", 2049, 1) + b"\0", "has 1 labels"),
        (gzip.compress(IMAGES, mtime=0)[:-9], LABELS, "damaged gzip"),
    ],
    ids=["swapped", "short", "uneven", "broken"],
)
def test_bad_files_of_mnist_leave_no_database(run, tmp_path, images, labels, words):
    fill(tmp_path, {"images": images, "labels": labels})
    assert words in run("convert_mnist_data", "images", "labels", "db", status=1)
    assert not (tmp_path / "db").exists()


def test_cifar_is_converted_batch_by_batch(run, tmp_path):
    names = [*(f"data_batch_{n}.bin" for n in range(1, 6)), "test_batch.bin"]
    planes = np.repeat(np.uint8([7, 8, 9]), 1024).tobytes()
    fill(tmp_path / "in", {name: bytes([n]) + planes for n, name in enumerate(names)})
    run("convert_cifar_data", "in", "out", "lmdb")
    pictures, labels = records_of(tmp_path / "out/cifar10_train_lmdb")
    assert (pictures[4, :, 31, 31].tolist(), labels) == ([7, 8, 9], [0, 1, 2, 3, 4])
    assert records_of(tmp_path / "out/cifar10_test_lmdb")[1] == [5]
    shutil.rmtree(tmp_path / "out")
    fill(tmp_path / "in", {names[-1]: planes})
    assert "no whole records" in run("convert_cifar_data", "in", "out", "lmdb", status=1)
    assert not (tmp_path / "out").exists()


def test_the_sizes_of_pictures_are_listed_by_name_or_number(run, tmp_path):
    fill(tmp_path, {"list": "in/a.png in/a.xml\n", "ids": "a 12\n", "voc/in/a.xml": ""})
    Image.new("RGB", (5, 3)).save(tmp_path / "voc/in/a.png")
    run("get_image_size", "voc", "list", "sizes")
    run("get_image_size", "--name_id_file=ids", "voc/", "list", "numbered")
    assert [Path(x).read_text() for x in ("sizes", "numbered")] == ["a 3 5\n", "12 3 5\n"]
