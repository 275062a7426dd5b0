"""Made-up data: rolling ground that fades with distance, and depth maps with holes."""

import numpy as np

import caffelike


class HazyScenes(caffelike.Layer):
    batches = 0

    def reshape(self, bottom, top):
        top[0].reshape(8, 3, 24, 32)
        top[1].reshape(8, 1, 24, 32)

    def forward(self, bottom, top):
        random = np.random.default_rng(self.batches)
        self.batches += 1
        rows, columns = np.mgrid[:24, :32]
        down, across, shift = random.normal(size=(3, 8, 1, 1, 1))
        depth = np.exp(np.sin((down * rows + across * columns) / 5 + 3 * shift))
        top[0].data[...] = np.exp(-depth * np.reshape([0.3, 0.6, 1.2], (3, 1, 1))) - 0.5
        top[1].data[...] = np.where(random.random(depth.shape) < 0.2, np.nan, depth)

    def get_state(self):
        return {"batches": self.batches}

    def set_state(self, state):
        self.batches = state["batches"]
