"""Storing a block of results through a `Finish`, with one branch per step for the whole block."""

from __future__ import annotations

import itertools

from caffelike.engines.cpu.arguments import Finish
from caffelike.engines.cpu.codegen.vectors import Emitter, Value, Variable, vector
from caffelike.engines.cpu.target import LANES


def store_block(
    e: Emitter, starts: list[Value], rows: list[list[Variable]],
    finish: Finish, channel: Value, rest: Value,
) -> None:  # fmt: skip
    """Rows of vectors, the last of which has `rest` lanes, or all if that is None.

    All is read before anything is written, so a row may be given twice.
    """
    columns = list(zip(*rows, strict=True))
    places = [[e.step(start, n * LANES) for start in starts] for n in range(len(columns))]
    with e.b.if_then(e.is_set(finish.accumulate)):
        for is_partial in e.whole_or_partial(rest):
            for column, totals in enumerate(columns):
                mask = e.mask(rest) if is_partial and totals is columns[-1] else None
                for place, total in zip(places[column], totals, strict=True):
                    total.set(e.b.fadd(total.get(), e.load_masked(place, mask)))
    for terms, apply in ((finish.scale, e.b.fmul), (finish.shift, e.b.fadd)):
        with e.b.if_then(e.is_set(terms)):
            for column, totals in enumerate(columns):
                address = e.at(e.at(terms, channel), column, LANES)
                term = e.load(address, rest if totals is columns[-1] else None)
                for total in totals:
                    total.set(apply(total.get(), term))
    with e.b.if_then(e.is_set(finish.rectify)):
        for total in itertools.chain(*rows):
            total.set(e.rectified(total.get(), vector(0)))

    for place, total in zip(itertools.chain(*places[:-1]), itertools.chain(*columns), strict=False):
        e.store(place, total.get())
    for is_partial in e.whole_or_partial(rest):
        if is_partial:
            e.store_beginnings(places[-1], [total.get() for total in columns[-1]], rest)
        else:
            for place, total in zip(places[-1], columns[-1], strict=True):
                e.store(place, total.get())
