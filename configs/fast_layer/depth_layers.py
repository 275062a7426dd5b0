"""Two fast layers. Nobody writes their gradients, or their code for a GPU."""

from caffelike import fast


class Hinge(fast.Layer):
    """A leaky rectifier that learns, for each channel, where it bends."""

    leak: float = 0.25  # the slope below the knee
    knee = fast.Parameter(0.0, per_channel=True)

    def forward(self, x):
        return fast.where(x > self.knee, x, self.knee + self.leak * (x - self.knee))


class DepthGradientLoss(fast.Loss):
    """How much the error in log depth changes across the picture. Depths of 0 or NaN are holes."""

    steps: tuple[int, ...] = (1,)  # the distances at which pixels are compared

    def forward(self, log_depth, truth):
        error = log_depth - fast.log(truth)
        known = fast.isfinite(truth) & (truth > 0)
        total = 0
        for n in self.steps:
            across = abs(error[..., n:] - error[..., :-n])
            down = abs(error[..., n:, :] - error[..., :-n, :])
            total += across.mean(where=known[..., n:] & known[..., :-n])
            total += down.mean(where=known[..., n:, :] & known[..., :-n, :])
        return total / len(self.steps)
