from pathlib import Path

import caffelike

NET = """
variables: {}
layer:
- {name: x, type: DummyData, dummy_data_param: {shape: {dim: 1}, data_filler: {value: 1}}}
- {name: y, type: Python, python_param: {module: namesake, layer: Gain}}
"""
LAYER = """
from caffelike import fast
from namesake_settings import GAIN
class Gain(fast.Layer):
    def forward(self, x):
        return GAIN * x + OFFSET
"""


def test_nets_in_two_folders_each_get_the_modules_beside_them():
    for number in (1, 2):
        Path(f"run{number}").mkdir()
        Path(f"run{number}/net.yaml").write_text(NET)
        Path(f"run{number}/namesake.py").write_text(LAYER.replace("OFFSET", str(number)))
        Path(f"run{number}/namesake_settings.py").write_text(f"GAIN = {10 * number}")
    nets = [caffelike.Net(f"run{number}/net.yaml", engine="numpy") for number in (1, 2, 1)]
    assert [net.forward()["y"].item() for net in nets] == [11, 22, 11]
