"""Make up small stories, or read a text of yours, and cut it into text_train.npz and text_test.npz.

A row of `text` is a run of letters, and the same row of `next` has the letter after each.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

WORDS = {
    "who": ["Ada", "Boris", "Chen", "Dora", "Emil", "Farah", "Goran", "Hana"],
    "thing": ["key", "lamp", "map", "coin", "drum", "kite", "shell", "book"],
    "colour": ["red", "green", "old", "small", "heavy", "silver"],
    "place": ["garden", "attic", "river", "market", "forest"],
}
# Each ends in what only its start can tell, so that a net must look back.
STORIES = (
    "{who} found the {colour} {thing}, and {who} kept the {thing}.\n",
    "{who} went to the {place}, for {who} likes the {place}.\n",
    "Is the {thing} {colour}? Yes, the {thing} is {colour}.\n",
    "The {thing} in the {place} is the {thing} of {who}.\n",
)


def stories(count: int, random: np.random.Generator) -> str:
    return "".join(
        str(random.choice(STORIES)).format(**{key: random.choice(WORDS[key]) for key in WORDS})
        for _ in range(count)
    )


def rows(letters: np.ndarray, length: int) -> dict[str, np.ndarray]:
    runs = np.lib.stride_tricks.sliding_window_view(letters, length + 1)[:: max(length // 2, 1)]
    return {"text": runs[:, :-1], "next": runs[:, 1:]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="a text file; what is not ASCII becomes `?`")
    parser.add_argument("--count", type=int, default=10_000, help="how many stories to make up")
    parser.add_argument("--length", type=int, default=64, help="the letters in a row")
    parser.add_argument("--folder", type=Path, default=Path(), help="where to write")
    args = parser.parse_args()
    if args.text:
        text = args.text.read_text("utf-8", "replace")
    else:
        text = stories(args.count, np.random.default_rng(0))
    letters = np.frombuffer(text.encode("ascii", "replace"), np.uint8)
    held_out = len(letters) // 10
    if held_out <= args.length:
        parser.error(f"the text needs more than {10 * args.length + 9} letters")
    args.folder.mkdir(parents=True, exist_ok=True)
    for name, part in (("text_train", letters[:-held_out]), ("text_test", letters[-held_out:])):
        np.savez(args.folder / f"{name}.npz", **rows(part, args.length))
        print(f"wrote {args.folder / name}.npz")


if __name__ == "__main__":
    main()
