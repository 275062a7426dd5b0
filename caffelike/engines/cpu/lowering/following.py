"""A sweep that follows the kernel before it block by block, while each block is still cached.

So a batch's statistics, a residual sum or an activation take no pass over memory of their own.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from caffelike.engines.calls import Result, Sweep
from caffelike.engines.cpu.arguments import Following
from caffelike.engines.cpu.jit import Code
from caffelike.engines.cpu.launch import Grid, Launch
from caffelike.engines.cpu.lowering.builder import Builder
from caffelike.engines.cpu.lowering.sweep import (
    Axis,
    Loops,
    body_of,
    combine_parts,
    loop_order,
    lower_sweep,
)
from caffelike.engines.cpu.target import LINE_FLOATS, blocks, round_up
from caffelike.engines.formula import Expr, formula
from caffelike.engines.moments import Moments, moved_moments
from caffelike.engines.sizes import smaller, tied
from caffelike.engines.tensor import Tensor

_PARTS_PER_THREAD = 16
_CENTRE = 1  # its place among the operands of `Moments.summing`


@formula
def weighted_centre(centre: Expr, count: Expr, share: Expr) -> Expr:
    return centre * (count * share)


def lower_following(b: Builder, call: Sweep) -> None:
    """By itself, if it cannot follow the last launch."""
    if (follower := _Follower.of(b, call)) is None:
        lower_sweep(b, call)
    elif copies := follower.launch():
        combine_parts(b, follower.totals(), copies)


def lower_moments(b: Builder, call: Moments, may_follow: bool) -> None:
    """Behind a leader, `x` is not written yet, so each part finds a centre of its own."""
    follower = _Follower.of(b, call.summing(), finds_centres=True) if may_follow else None
    if follower is None:
        lower_sweep(b, call.centring())
        lower_sweep(b, call.summing())
        return
    firsts, seconds, counts, centres = follower.launch()
    centre, share = follower.as_row(call.centre, _CENTRE)[None], call.centre.count / call.x.count
    mean = (Result(weighted_centre.results[0], centre, "sum"),)
    lower_sweep(b, Sweep(centres.shape, (centres, counts, share), mean, "centre"), in_parts=False)
    operands = firsts, seconds, counts, centres, centre
    pairs = zip(moved_moments.results, follower.totals(), strict=True)
    results = tuple(Result(expr, total.out[None], "sum") for expr, total in pairs)
    lower_sweep(b, Sweep(centres.shape, operands, results, "sum of parts"), in_parts=False)


@dataclass
class _Follower:
    """A sweep whose loops run over the rows and columns of the last launch's grid."""

    b: Builder
    leader: Launch
    grid: Grid
    call: Sweep
    loops: Loops
    finds_centres: bool

    @classmethod
    def of(cls, b: Builder, call: Sweep, finds_centres: bool = False) -> _Follower | None:
        leader = b.calls[-1] if b.calls else None
        if not (isinstance(leader, Launch) and (grid := leader.grid)):
            return None
        if not any(tensor.memory is grid.out.memory for tensor in call.inputs):
            return None
        loops = _over(grid.out, loop_order(call))
        follower = loops and cls(b, leader, grid, call, loops, finds_centres)
        return follower if follower and follower._keeps_to_its_block() and grid.holds else None

    @property
    def _reduced(self) -> dict[int, Result]:
        """By their places among the operands and results."""
        numbered = enumerate(self.call.results, len(self.call.operands))
        return {place: result for place, result in numbered if result.combine != "store"}

    def _keeps_to_its_block(self) -> bool:
        """Whether it can run while other tasks of the leader still read and write."""
        call, out, rows, columns = self.call, self.grid.out, self.loops.rows, self.loops.columns
        read = {tensor.memory for tensor in self.leader.inputs} - {out.memory}
        written = {tensor.memory for tensor in self.leader.outputs}
        for place, item in enumerate((*call.operands, *call.outputs)):
            if isinstance(item, Tensor) and item.memory in written:
                matrix = item.restrided(out.shape, (rows.strides[place], columns.strides[place]))
                if not matrix.same_view(out):
                    return False
        sums_down = not columns.is_reduced and rows.is_reduced == bool(self._reduced)
        return sums_down and not any(tensor.memory in read for tensor in call.outputs)

    def as_row(self, tensor: Tensor, place: int) -> Tensor:
        columns = self.loops.columns
        return tensor.restrided((columns.size,), (columns.strides[place],))

    def totals(self) -> list[Result]:
        return [replace(r, out=self.as_row(r.out, place)) for place, r in self._reduced.items()]

    def launch(self) -> list[Tensor]:
        """In the leader's place. Returns the tensors that get a row for each part.

        Those are the reduced results, and if it finds centres, the parts' lengths and centres.
        """
        b, call, leader = self.b, self.call, self.leader
        out, down, row_unit, across, column_unit, _ = self.grid
        height, width = out.shape
        parts, stride = down, round_up(width, 2 * LINE_FLOATS)
        if self._reduced:
            parts = smaller(parts, blocks(_PARTS_PER_THREAD * b.threads, across))
        items, steps = [*call.operands, *call.outputs], list(self.loops.columns.strides)
        copies = []
        for place in [*self._reduced, *[_CENTRE] * self.finds_centres]:
            copies.append(b.new((parts * stride,)).restrided((parts, width), (stride, 1)))
            items[place], steps[place] = copies[-1], 1
        counts = b.new((parts, 1)) if self.finds_centres else None
        copies[-1:-1] = [counts] if counts else []

        results = [r if r.combine == "store" else replace(r, out=copies[0]) for r in call.results]
        body = body_of(replace(call, results=tuple(results)), self.loops.rows.strides, steps)
        cuts = down, row_unit, across, column_unit
        record = Following(leader.code, height, width, *cuts, parts, stride, counts)
        streams = tuple(zip(items, self.loops.rows.strides, steps, strict=True))
        read = {tensor.memory for tensor in call.inputs}
        stores = [r.out for r in results if r.combine == "store" and r.out.memory is not out.memory]
        writes = [tensor.adding(tensor.accumulate or tensor.memory in read) for tensor in stores]
        b.calls[-1] = Launch(
            Code("codegen.following", "follow", tied((body, self.finds_centres))),
            (record, streams, leader.arguments),
            parts * across,
            (*leader.writes, *writes, *copies),
            f"{leader.name}+{call.name}",
            layer=leader.layer,
        )
        return copies


def _over(matrix: Tensor, loops: Loops) -> Loops | None:
    """The same loops, as the matrix's rows and columns."""
    (height, width), rows, columns = matrix.shape, loops.rows, loops.columns
    if loops.outer:
        return None
    if rows.size == 1 and columns.size == matrix.count:  # all are dense, and were merged
        rows = Axis(height, [stride * width for stride in columns.strides], columns.is_reduced)
        return Loops([], rows, replace(columns, size=width))
    return loops if (rows.size, columns.size) == matrix.shape else None
