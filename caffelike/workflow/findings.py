"""What a survey found, in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from caffelike.data.boxes import areas
from caffelike.data.picture_survey import PictureSurvey
from caffelike.data.survey import Survey
from caffelike.data.table_input import TableInput
from caffelike.data.table_survey import TableSurvey
from caffelike.diagnostics import counted, shown
from caffelike.workflow.recipes import UNEVEN

_MOST_LISTED = 20
_TOO_FEW = 5  # samples of a class


def about_pictures(survey: PictureSurvey) -> Iterator[str]:
    kinds = {"segment": " with label maps", "depth": " with depth maps", "detect": " with boxes"}
    yield f"Found {counted(survey.count, 'picture')}{kinds.get(survey.target.task or '', '')}."
    by_area = survey.sizes[survey.sizes.prod(axis=1).argsort()]
    least, typical, most = (f"{h}x{w}" for h, w in (by_area[0], survey.typical_size, by_area[-1]))
    is_one_size = (survey.sizes == survey.sizes[0]).all()
    sizes = f"all {least}" if is_one_size else f"from {least} to {most}, typically {typical}"
    yield f"  Sizes: {sizes} (height x width)"
    grey = {0: "none", survey.count: "all"}.get(survey.grey_count, survey.grey_count)
    yield f"  Without colour: {grey}"
    if survey.depth_range:
        (near, far), types = survey.depth_range, " and ".join(sorted(survey.depth_types))
        yield f"  Depth: {near:.6g} to {far:.6g}, typically {survey.typical_depth:.4g}, as {types}"
    if survey.valid_share < 1:
        yield f"  Pixels without a value: {1 - survey.valid_share:.1%}"
    if survey.target.task == "detect":
        yield from _about_boxes(survey)
    yield from _about_classes(survey, by_pixels=survey.target.task == "segment")


def _about_boxes(survey: PictureSurvey) -> Iterator[str]:
    objects = [entry.objects for entry in survey.entries if entry.objects]
    counts = [len(x.names) for x in objects]
    yield f"  Objects: {sum(counts)}, up to {max(counts)} in a picture"
    if empty := counts.count(0):
        yield f"  Pictures without any: {empty}"
    if difficult := sum(int(x.difficult.sum()) for x in objects):
        yield f"  Difficult or crowds: {difficult}; a test counts them neither way"
    sides = np.sqrt(areas(survey.corners))
    small, typical, large = np.percentile(sides, [5, 50, 95])
    yield f"  Their sides: mostly {small:.0%} to {large:.0%} of the picture's, median {typical:.0%}"
    if survey.first_pixel is not None:
        why = "as in Pascal VOC" if survey.first_pixel else "since some are 0"
        yield f"  Corners count from {survey.first_pixel}, {why}"


def about_table(survey: TableSurvey) -> Iterator[str]:
    inputs, table, target = survey.preparation.inputs, survey.table, survey.target
    assert isinstance(inputs, TableInput) and target.column is not None
    kinds = Counter("numbers" if x.categories is None else "categories" for x in inputs.columns)
    yield f"Found {counted(survey.count, 'row')}, under the names on line {table.header_line}."
    yield "  Inputs: " + ", ".join(f"{counted(n, 'column')} of {kind}" for kind, n in kinds.items())
    if survey.empty_cells:
        yield f"  Empty cells: {survey.empty_cells}; a missing number counts as the column's median"
    if target.task == "regress":
        least, most = survey.targets.min(), survey.targets.max()
        yield f"  Target: {shown(target.column)}, numbers from {least:.6g} to {most:.6g}"
    else:
        yield f"  Target: {shown(target.column)}"
    yield from _about_classes(survey, by_pixels=False)


def _about_classes(survey: Survey, by_pixels: bool) -> Iterator[str]:
    counts, total = survey.class_counts, sum(survey.class_counts.values())
    if not counts:
        return
    yield f"  {len(counts)} class{'es' * (len(counts) > 1)}:"
    for name, count in list(counts.items())[:_MOST_LISTED]:
        amount = f"{count / total:.2%} of the pixels" if by_pixels else str(count)
        yield f"    {amount:>{20 if by_pixels else 7}}  {shown(name)[1:-1]}"
    if len(counts) > _MOST_LISTED:
        yield f"    and {len(counts) - _MOST_LISTED} more"
    present = sorted((name for name in counts if counts[name]), key=counts.__getitem__)
    if present and (ratio := counts[present[-1]] / counts[present[0]]) >= UNEVEN:
        yield (
            f"The classes are imbalanced: {shown(present[-1])} has {ratio:.0f} times as much as "
            f"{shown(present[0])}."
        ) + " The loss gives the rare ones more weight." * (survey.target.task != "detect")
    if rare := [name for name in counts if counts[name] < _TOO_FEW]:
        more = f" and {len(rare) - 5} more" * (len(rare) > 5)
        yield f"Too rare to be learnt or scored: {', '.join(map(shown, rare[:5]))}{more}."
