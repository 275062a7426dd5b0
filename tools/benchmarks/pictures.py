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
# What torchvision's ImageFolder, transforms and resnet18 do, for peers that lack it.
PYTORCH = f"""
import pathlib, random, sys, numpy, torch
from PIL import Image
from torch import nn
workers, layout = int(sys.argv[1]), getattr(torch, sys.argv[2])
mean, std = torch.tensor([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]])[..., None, None]
class Pictures(torch.utils.data.Dataset):
    paths = sorted(pathlib.Path("set").glob("*/*.jpg"))
    def __len__(self):
        return len(self.paths)
    def __getitem__(self, index):
        path, x, y = self.paths[index], random.randint(0, 128), random.randint(0, 128)
        picture = Image.open(path).convert("RGB").crop((x, y, x + 128, y + 128))
        if random.random() < 0.5:
            picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        pixels = torch.from_numpy(numpy.array(picture)).permute(2, 0, 1).contiguous()
        return (pixels - mean) / std, int(path.parent.name.removeprefix("class"))
def conv(before, width, kernel, stride):
    convolution = nn.Conv2d(before, width, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(width))
class Residual(nn.Module):
    def __init__(self, before, width):
        super().__init__()
        first = conv(before, width, 3, width // before)
        self.branch = nn.Sequential(first, nn.ReLU(True), conv(width, width, 3, 1))
        self.shortcut = conv(before, width, 1, 2) if width > before else nn.Identity()
    def forward(self, x):
        return self.branch(x).add_(self.shortcut(x)).relu_()
widths = [64, 64, 64, 128, 128, 256, 256, 512, 512]
model = nn.Sequential(
    conv(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1), *map(Residual, widths, widths[1:]),
    nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, {CLASSES})).to(memory_format=layout)
loader = torch.utils.data.DataLoader(
    Pictures(), {BATCH}, shuffle=True, num_workers=workers, persistent_workers=workers > 0)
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
