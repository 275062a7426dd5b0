"""Einstein summation, as products of matrices."""

from __future__ import annotations

from typing import NamedTuple

from caffelike.interop.onnx.importer import moves
from caffelike.interop.onnx.importer.builder import Blob, Builder
from caffelike.interop.onnx.importer.graph import Node, Unsupported
from caffelike.interop.onnx.importer.operators.linear import product
from caffelike.interop.onnx.importer.operators.registry import converts

_UNNAMED = "0123456789"  # letters for the axes that `...` stands for


class Term(NamedTuple):
    """A blob with a letter for each axis."""

    blob: Blob
    letters: str


@converts("Einsum")
def einsum(net: Builder, node: Node) -> Blob:
    left, arrow, result = node.get("equation").replace(" ", "").partition("->")
    written = zip(left.split(","), node.inputs, strict=True)
    terms = [Term(net.blob(x), _spelled_out(letters, x.ndim)) for letters, x in written]
    if not arrow:
        result = "..." + "".join(sorted(x for x in left if x.isalpha() and left.count(x) == 1))
    result = _spelled_out(result, node.output.ndim)
    if any(len(set(term.letters)) < term.blob.ndim for term in terms):
        raise Unsupported("that takes a diagonal")
    while len(terms) > 1:
        first, second, *rest = terms
        terms = [_joined(net, first, second, result + "".join(x.letters for x in rest)), *rest]
    return _arranged(net, _summed(net, terms[0], result), result)


def _spelled_out(letters: str, ndim: int) -> str:
    count = ndim - len(letters.replace("...", ""))
    return letters.replace("...", _UNNAMED[:count][::-1])


def _summed(net: Builder, term: Term, needed: str) -> Term:
    axes = [axis for axis, letter in enumerate(term.letters) if letter not in needed]
    if not axes:
        return term
    dims = [size for axis, size in enumerate(term.blob.dims) if axis not in axes]
    blob = net.add("Reduction", term.blob, dims=dims, axes=axes)
    return Term(blob, "".join(letter for letter in term.letters if letter in needed))


def _arranged(net: Builder, term: Term, letters: str) -> Blob:
    return moves.permute(net, term.blob, [term.letters.index(letter) for letter in letters])


def _joined(net: Builder, a: Term, b: Term, needed: str) -> Term:
    a, b = _summed(net, a, b.letters + needed), _summed(net, b, a.letters + needed)
    sizes = dict(zip(a.letters, a.blob.dims, strict=True))
    for letter, size in zip(b.letters, b.blob.dims, strict=True):
        if sizes.setdefault(letter, size) != size:
            raise Unsupported("that broadcasts")
    shared = [letter for letter in a.letters if letter in b.letters]
    stack = "".join(letter for letter in shared if letter in needed)
    inner = "".join(letter for letter in shared if letter not in needed)
    rows, columns = ("".join(x for x in term.letters if x not in shared) for term in (a, b))

    def dims(*groups: str) -> list[tuple[int, ...]]:
        return [net.product([sizes[letter] for letter in group]) for group in groups]

    left = moves.reshape(net, _arranged(net, a, stack + rows + inner), dims(*stack, rows, inner))
    right = _arranged(net, b, stack + inner + columns)
    right = moves.reshape(net, right, dims(*stack, inner, columns))
    y, letters = product(net, left, right, dims(*stack, rows, columns)), stack + rows + columns
    return Term(moves.reshape(net, y, dims(*letters)), letters)
