import pytest

from caffelike import CaffelikeError
from tests.support import LayerCase, normal


def test_euclidean_loss_pairs_a_column_with_a_vector(engine):
    case = LayerCase(engine, 'type: "EuclideanLoss"', bottoms=[[[1], [3], [2]], [0, 1, 4]])
    assert case.forward() == pytest.approx((1 + 4 + 4) / 2 / 3)
    case.check_gradients()


def test_euclidean_loss_refuses_class_labels(engine):
    with pytest.raises(CaffelikeError, match=r"\(4,\) and `bottom0` is \(4, 3\)"):
        LayerCase(engine, 'type: "EuclideanLoss"', bottoms=[normal(4, 3), normal(4)])
