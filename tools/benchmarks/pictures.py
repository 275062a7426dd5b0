"""An epoch of ResNet-18 from JPEG files beside PyTorch's, and how loading grows with the files."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import numpy as np
from benchmarks.processes import SOLVER, Setup, run
from PIL import Image

FILES, CLASSES, SIDE, BATCH, EPOCHS = 640, 10, 256, 32, 3
DATA = f"""
layer:
  - name: data
    type: PictureData
    top: [data, label]
    picture_data_param: {{source: set, batch_size: {BATCH}, cache_mb: 0}}
    transform_param:
      crop_size: 128
      mirror: true
      mean_value: [123.675, 116.28, 103.53]
      std_value: [58.395, 57.12, 57.375]
"""
RESNET = f"""
  - {{use: resnet_stem, bottom: data}}
  - {{name: layer1, use: residual_stage, with: {{width: 64, depth: 2}}}}
  - {{name: layer2, use: residual_stage, with: {{width: 128, depth: 2, stride: 2}}}}
  - {{name: layer3, use: residual_stage, with: {{width: 256, depth: 2, stride: 2}}}}
  - {{name: layer4, use: residual_stage, with: {{width: 512, depth: 2, stride: 2}}}}
  - {{name: pool, type: Pooling, pooling_param: {{pool: AVE, global_pooling: true}}}}
  - name: fc
    type: InnerProduct
    inner_product_param: {{num_output: {CLASSES}, weight_filler: {{type: xavier}}}}
  - {{name: loss, type: SoftmaxWithLoss, bottom: [fc, label]}}
import: resnet
"""
BEST_EPOCH = f"""
import timeit
print(min(timeit.repeat(epoch, number=1, repeat={EPOCHS})))
"""
OURS = f"""
import caffelike
solver = caffelike.get_solver("solver.prototxt")
def epoch():
    solver.step({FILES // BATCH})
"""
PYTORCH = f"""
import sys, torch, torchvision
from torchvision import transforms as T
workers, layout = int(sys.argv[1]), getattr(torch, sys.argv[2])
steps = [T.RandomCrop(128), T.RandomHorizontalFlip(), T.ToTensor(),
         T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
loader = torch.utils.data.DataLoader(
    torchvision.datasets.ImageFolder("set", T.Compose(steps)), {BATCH}, shuffle=True,
    num_workers=workers, persistent_workers=workers > 0)
model = torchvision.models.resnet18(num_classes={CLASSES}).to(memory_format=layout)
optimizer = torch.optim.SGD(model.parameters(), 1e-5, momentum=0.9, weight_decay=5e-4)
def epoch():
    for images, labels in loader:
        optimizer.zero_grad()
        scores = model(images.contiguous(memory_format=layout))
        torch.nn.functional.cross_entropy(scores, labels).backward()
        optimizer.step()
"""
LOADING = """
import resource, time, caffelike
caffelike.layer_type_list()
start = time.process_time()
net = caffelike.Net("data.yaml", caffelike.TRAIN)
opened, source = time.process_time(), net.layers[0]
for _ in range(source.record_count // source.batch_size):
    net.forward()
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(f"the survey takes {opened - start:.2f} s of CPU, an epoch's loading "
      f"{time.process_time() - opened:.2f} s, and the peak memory is {peak:.0f} MiB")
"""


def write_pictures(folder: Path, numbers: range) -> None:
    """Smooth shapes with some grain, which compress about as photographs do."""
    for number in numbers:
        random = np.random.default_rng(number)
        coarse = Image.fromarray(random.integers(16, 240, (16, 16, 3), np.uint8))
        smooth = np.asarray(coarse.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
        path = folder / "set" / f"class{number % CLASSES}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        grain = random.integers(0, 16, (SIDE, SIDE, 1), np.uint8)
        Image.fromarray(smooth + grain).save(path, quality=90)


def main(setup: Setup) -> None:
    with tempfile.TemporaryDirectory() as name:

        def last_line(python: str, script: str, *arguments: str) -> str:
            return run(python, "-c", script, *arguments, cwd=name).output.splitlines()[-1]

        folder = Path(name)
        write_pictures(folder, range(FILES))
        (folder / "data.yaml").write_text(DATA)
        (folder / "net.yaml").write_text(DATA + RESNET)
        (folder / "solver.prototxt").write_text(f'{SOLVER} net: "net.yaml"')
        ours = float(last_line(sys.executable, OURS + BEST_EPOCH))
        print(f"an epoch of {FILES} files: {ours:.2f} s", flush=True)
        for layout in ("contiguous_format", "channels_last"):
            for workers in ("0", "2"):
                theirs = float(last_line(setup.peers, PYTORCH + BEST_EPOCH, workers, layout))
                what = f"PyTorch, {layout}, {workers} workers"
                print(f"{what}: {theirs:.2f} s, so we are {theirs / ours:.2f}x as fast", flush=True)
        print(f"{FILES} files: {last_line(sys.executable, LOADING)}")
        write_pictures(folder, range(FILES, 10 * FILES))
        print(f"{10 * FILES} files: {last_line(sys.executable, LOADING)}")
