"""Models written in ONNX's own text form, imported, and held against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime

import caffelike
from caffelike.config import load_net
from caffelike.engines.choice import use_cpu
from caffelike.interop.importing import import_model
from tests.support import assert_close


def model(text, opset=17, **weights):
    """`text` is a graph. A weight is an array, or a shape to fill at random."""
    parsed = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]> {text}')
    random = np.random.default_rng(0)
    for name, values in weights.items():
        if isinstance(values, tuple):
            values = random.uniform(0.2, 1, values).astype(np.float32)
        parsed.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(values), name))
    return parsed


CLASSIFIER = """g (float[1, 3, 6, 6] image) => (float[1, 2] logits) <int64[2] flat = {1, -1}> {
    centred = Sub(image, mean) c = Conv(centred, conv) n = BatchNormalization(c, g, b, m, v)
    r = Relu(n) s = Mul(r, gamma) t = Add(s, grid) p = GlobalAveragePool(t) f = Reshape(p, flat)
    logits = Gemm<transB = 1>(f, fc, bias) }"""
SCOPES = ("", "stem/conv", "stem/bn", "stem/act", "", "", "pool", "", "heads/heads.0")


def classifier():
    sizes = dict.fromkeys("gbmv", (4,)) | {"mean": (3, 1, 1), "gamma": (4, 1, 1), "bias": (2,)}
    grid = np.arange(16, dtype=np.float32).reshape(4, 4)
    source = model(CLASSIFIER, conv=(4, 3, 3, 3), fc=(2, 4), grid=grid / 16, **sizes)
    for node, scope in zip(source.graph.node, SCOPES, strict=True):
        node.name = f"/{scope}/{node.op_type}".replace("//", "/")
    return source


class Imported:
    def __init__(self, folder, source, shapes=None, engine="numpy"):
        self.path, self.folder = folder / "model.onnx", folder / "out"
        onnx.save(source, self.path)
        use_cpu(engine)
        self.saved = import_model(self.path, self.folder, shapes)
        self.notes = " ".join(self.saved.notes)
        self.text = (self.folder / "net.yaml").read_text()
        self.weights = self.folder / "weights.caffemodel"
        assert "agrees with ONNX Runtime" in self.notes
        assert caffelike.validate(self.folder / "net.yaml", weights=self.weights) == []
        self.net = caffelike.Net(self.folder / "net.yaml", caffelike.TEST, weights=self.weights)
        self.layers = load_net(self.folder / "net.yaml").message.layer

    @property
    def types(self):
        return [layer.type for layer in self.layers if layer.type != "Input"]

    def forward(self, **feeds):
        for name, values in feeds.items():
            self.net.blobs[name].reshape(*values.shape)
        return self.net.forward(**{name: np.float32(x) for name, x in feeds.items()})

    def check(self, by_item=False, **feeds):
        """Each of `feeds` is an array, or a shape to fill at random."""
        random, session = np.random.default_rng(1), onnxruntime.InferenceSession(self.path)
        for name, values in feeds.items():
            if isinstance(values, tuple):
                feeds[name] = random.standard_normal(values, np.float32)
        count = len(next(iter(feeds.values())))
        parts = [slice(i, i + 1) for i in range(count)] if by_item else [slice(None)]
        runs = [session.run(None, {name: x[part] for name, x in feeds.items()}) for part in parts]
        got = self.forward(**feeds)
        for output, *wanted in zip(session.get_outputs(), *runs, strict=True):
            assert_close(got[output.name], np.concatenate(wanted), 1e-5)
