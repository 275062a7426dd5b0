"""Ctrl-C at any line of a reshape or a pass leaves a net that gives right results."""

import itertools
import sys
from pathlib import Path

import pytest

import caffelike
from tests.blobs.test_contracts import INPUT, layer, mix, mixer, relu, unmix
from tests.support import assert_close, net_from_text, normal

PACKAGE = Path(caffelike.__file__).parent
WATCHED = tuple(str(PACKAGE / part) for part in ("plan", "blobs", "graph", "engines/memory"))


def interrupted(action, at):
    """Whether the action reached its watched line number `at`, and was stopped there."""
    lines = itertools.count()

    def trace(frame, event, _):
        if event == "line" and next(lines) == at:
            raise KeyboardInterrupt
        return trace if frame.f_code.co_filename.startswith(WATCHED) else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        action()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(before)
    return False


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("heights", [[3, 2, 5], range(200, 1, -1)], ids=["known", "new"])
def test_the_next_passes_are_right(engine, heights):
    chain = mixer("a", "x"), layer("ReLU", "relu", "a", "a"), layer("Concat", "c", "a x")
    text = INPUT + "".join(chain) + layer("Flatten", "flat", "c")
    sizes = itertools.cycle(heights)
    net = net_from_text(text, engine=engine)

    def passes():
        net.blobs["x"].reshape(2, 3, next(sizes), 5)
        net.forward()
        net.backward()

    for at in itertools.count(0, 29):
        if not interrupted(passes, at):
            break
        x = normal(*net.blobs["x"].shape, seed=at)
        a = relu(mix(net, "a", x))
        flat = net.forward(x=x)["flat"]
        assert_close(flat.reshape(2, 6, -1, 5)[:, :3], a)
        dy = normal(2, 6, *x.shape[2:])
        wanted = unmix(net, "a", dy[:, :3] * (a > 0)) + dy[:, 3:]
        assert_close(net.backward(flat=dy.reshape(flat.shape))["x"], wanted)
    assert at > (500 if len(heights) == 3 else 1000)  # a known size takes fewer lines
