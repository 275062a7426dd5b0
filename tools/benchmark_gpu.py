"""Checks the nets of a folder on the GPU, then times a training step beside PyTorch with cuDNN.

    python tools/benchmark_gpu.py FOLDER [--gpu 0] [--cudnn] [--tf32]

It needs the `cuda` extra and PyTorch. Each net has one Input layer, with tops for the images and
the labels, and ends in SoftmaxWithLoss. Both sides start from the same weights, and a net is timed
only if their losses and gradients agree. A step uploads a batch and reads the loss back.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

import caffelike
from caffelike.config import load_net
from caffelike.engines import create_engine

RATE, MOMENTUM, DECAY = 1e-5, 0.9, 5e-4
# Whole-net gradients drift by percents in float32, as ReLUs and maxima switch.
LOSS_TOLERANCE, GRADIENT_TOLERANCE = 2e-3, 0.1


class Twin:
    """A net's layers as PyTorch functions, on copies of its weights."""

    def __init__(self, net, device):
        self.inputs = net.inputs
        self.layers = [layer.layer_param for layer in net.layers if layer.type != "Input"]
        self.params = {
            name: [torch.tensor(blob.data, device=device, requires_grad=True) for blob in blobs]
            for name, blobs in net.params.items()
        }
        # PyTorch has BatchNorm and the Scale that follows it as one op.
        self.scale_after = {
            norm.name: scale.name
            for norm, scale in zip(self.layers, self.layers[1:], strict=False)
            if (norm.type, scale.type) == ("BatchNorm", "Scale")
        }

    def loss(self, *inputs):
        blobs = dict(zip(self.inputs, inputs, strict=True))
        for layer in self.layers:
            bottoms = [blobs[name] for name in layer.bottom]
            top = self.apply(layer, self.params.get(layer.name, []), *bottoms)
            blobs.update(dict.fromkeys(layer.top, top))
        return top

    def apply(self, layer, params, x, *others):
        match layer.type:
            case "Convolution":
                p = layer.convolution_param
                stride, pad, dilation = (*p.stride, 1), (*p.pad, 0), (*p.dilation, 1)
                weight, bias = (*params, None)[:2]
                return functional.conv2d(x, weight, bias, stride[0], pad[0], dilation[0], p.group)
            case "InnerProduct":
                return functional.linear(x.flatten(1), *params)
            case "Pooling":
                p = layer.pooling_param
                pool = functional.max_pool2d if p.pool == p.MAX else functional.avg_pool2d
                kernel = x.shape[2:] if p.global_pooling else p.kernel_size
                return pool(x, kernel, p.stride, p.pad, ceil_mode=True)
            case "LRN":
                p = layer.lrn_param
                if p.norm_region == p.ACROSS_CHANNELS:
                    return functional.local_response_norm(x, p.local_size, p.alpha, p.beta, p.k)
                mean = functional.avg_pool2d(x * x, p.local_size, 1, p.local_size // 2)
                return x * (1 + p.alpha * mean) ** -p.beta
            case "BatchNorm":
                affine = self.params.get(self.scale_after.get(layer.name), [])
                mean, variance = params[0].detach(), params[1].detach()
                eps = layer.batch_norm_param.eps
                return functional.batch_norm(x, mean, variance, *affine, training=True, eps=eps)
            case "Scale" if layer.name in self.scale_after.values():
                return x
            case "ReLU":
                return functional.relu(x, inplace=layer.top == layer.bottom)
            case "Dropout":
                return functional.dropout(x, layer.dropout_param.dropout_ratio)
            case "Split":
                return x
            case "Concat":
                return torch.cat([x, *others], 1)
            case "Eltwise":
                return sum(others, x)
            case "SoftmaxWithLoss":
                return functional.cross_entropy(x, others[0].long())
        raise SystemExit(f"`{layer.name}`: there is no PyTorch twin of {layer.type} here")


def random_batch(net):
    images, labels = (net.blobs[name].shape for name in net.inputs)
    random = np.random.default_rng(0)
    return random.standard_normal(images, np.float32), np.float32(random.integers(2, size=labels))


def disagreement(path, engine, device, folder):
    """The relative errors of the loss and of all gradients together, with dropout taken out."""
    message = load_net(path).message
    for layer in message.layer:
        if layer.type == "Dropout":
            layer.dropout_param.dropout_ratio = 0
    (folder / "checked.prototxt").write_text(str(message))
    net = caffelike.Net(folder / "checked.prototxt", caffelike.TRAIN, engine=engine)
    twin, batch = Twin(net, device), random_batch(net)
    (loss,) = net.forward(**dict(zip(net.inputs, batch, strict=True))).values()
    net.backward()
    expected = twin.loss(*(torch.from_numpy(array).to(device) for array in batch))
    expected.backward()
    pairs = [
        (blob.diff.ravel(), tensor.grad.cpu().numpy().ravel())
        for name, blobs in net.params.items()
        for blob, tensor in zip(blobs, twin.params[name], strict=True)
        if tensor.grad is not None
    ]
    got, want = map(np.concatenate, zip(*pairs, strict=True))
    return abs(loss / expected.item() - 1), np.linalg.norm(got - want) / np.linalg.norm(want)


def steps(path, engine, device, folder):
    """A training step of ours, and one of PyTorch's. Each waits until the device is idle."""
    (folder / "solver.prototxt").write_text(
        f'net: "{path.resolve()}" lr_policy: "fixed" '
        f"base_lr: {RATE} momentum: {MOMENTUM} weight_decay: {DECAY}"
    )
    solver = caffelike.get_solver(folder / "solver.prototxt", engine=engine)
    twin, batch = Twin(solver.net, device), random_batch(solver.net)
    weights = [tensor for tensors in twin.params.values() for tensor in tensors]
    sgd = torch.optim.SGD(weights, RATE, MOMENTUM, weight_decay=DECAY, fused=True)

    def ours():
        for name, array in zip(solver.net.inputs, batch, strict=True):
            solver.net.blobs[name].data[...] = array
        solver.step(1)
        engine.synchronize()

    def theirs():
        sgd.zero_grad()
        loss = twin.loss(*(torch.from_numpy(array).to(device) for array in batch))
        loss.backward()
        sgd.step()
        loss.item()

    return ours, theirs


def milliseconds(step, repeats):
    """The median, after as many steps again for compiling and for cuDNN's search."""
    times = []
    for _ in range(2 * repeats):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[repeats:])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path, help="holds the nets, as *.prototxt")
    parser.add_argument("--gpu", type=int, default=0)
    parser.add_argument("--cudnn", action="store_true", help="let caffelike use cuDNN too")
    parser.add_argument("--tf32", action="store_true", help="allow TF32 on both sides")
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--torch-device", help="PyTorch's device, if it is not that GPU")
    args = parser.parse_args()
    paths = sorted(args.folder.glob("*.prototxt"))
    if not paths:
        parser.error(f"there is no *.prototxt in {args.folder}")
    engine = create_engine("cuda", device=args.gpu, cudnn=args.cudnn, tf32=args.tf32)
    device = torch.device(args.torch_device or f"cuda:{args.gpu}")
    if device.type == "cuda" and not torch.cuda.is_available():
        parser.error("this PyTorch sees no GPU; install a CUDA build, or give --torch-device cpu")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = args.tf32

    print(f"{engine.description}\nPyTorch {torch.__version__} on {device}, TF32: {args.tf32}\n")
    print("| Net | Loss error | Gradient error | caffelike, ms | PyTorch, ms | Speed-up |")
    print("|---|---|---|---|---|---|")
    all_agree = True
    for path in paths:
        with tempfile.TemporaryDirectory() as folder:
            setting = (path, engine, device, Path(folder))
            loss_error, gradient_error = disagreement(*setting)
            row = [path.stem, f"{loss_error:.1e}", f"{gradient_error:.1e}"]
            if loss_error <= LOSS_TOLERANCE and gradient_error <= GRADIENT_TOLERANCE:
                ours, theirs = (milliseconds(step, args.repeats) for step in steps(*setting))
                row += [f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.2f}"]
            else:
                row += ["disagrees", "", ""]
                all_agree = False
        print(f"| {' | '.join(row)} |", flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except caffelike.CaffelikeError as error:
        sys.exit(str(error))
