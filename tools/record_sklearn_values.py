"""Record random predictions and their scores by scikit-learn, for the tests of the metrics.

Run it with a Python that has scikit-learn (caffelike is not needed):

    python tools/record_sklearn_values.py
"""

from pathlib import Path

import numpy as np
import sklearn
from sklearn import metrics

FILE = Path(__file__).resolve().parents[1] / "tests" / "solvers" / "sklearn_values.npz"
IGNORED = 255


def classes(random, shape):
    """Of six classes, 3 is never predicted, 4 is only predicted, and 5 is neither. Scores tie."""
    labels = random.integers(4, size=shape)
    scores = random.integers(4, size=(shape[0], 6, *shape[1:]))
    scores += 2 * np.moveaxis(np.eye(6, dtype=int)[labels], -1, 1)
    scores[:, [3, 5]] = -1
    labels[random.random(shape) < 0.2] = labels[:3] = IGNORED
    pair = labels[labels != IGNORED], scores.argmax(1)[labels != IGNORED]
    found = {"prediction": scores, "truth": labels, "accuracy": metrics.accuracy_score(*pair)}
    found["confusion"] = metrics.confusion_matrix(*pair, labels=range(6))
    for name, mean, score in (
        ("precision", "macro_precision", metrics.precision_score),
        ("recall", "macro_recall", metrics.recall_score),
        ("f1", "macro_f1", metrics.f1_score),
        ("iou", "mean_iou", metrics.jaccard_score),
    ):
        found[name] = score(*pair, average=None, zero_division=0)
        found[mean] = score(*pair, average="macro", zero_division=0)
    return found


def numbers(random, truth):
    truth = truth.astype(np.float32)
    prediction = (truth + random.normal(0, 0.5, truth.shape)).astype(np.float32)
    pair = truth.astype(float), prediction.astype(float)
    return {
        "prediction": prediction,
        "truth": truth,
        "rmse": metrics.root_mean_squared_error(*pair),
        "mae": metrics.mean_absolute_error(*pair),
        "r2": metrics.r2_score(*pair),
    }


def main():
    random = np.random.default_rng(0)
    cases = {
        "items": classes(random, (53,)),
        "pixels": classes(random, (11, 4, 5)),
        "numbers": numbers(random, random.normal(size=23)),
        "columns": numbers(random, random.normal(0, [1, 5, 20], (23, 3))),
        "large": numbers(random, random.normal(4e6, 1, 23)),
        "constant": numbers(random, np.full(23, 0.1)),
    }
    values = {f"{case}/{key}": x for case, found in cases.items() for key, x in found.items()}
    np.savez_compressed(FILE, **values)
    print(f"recorded {len(values)} arrays from scikit-learn {sklearn.__version__}")


if __name__ == "__main__":
    main()
