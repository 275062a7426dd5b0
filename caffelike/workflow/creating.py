"""`new`: from a user's data to a net and a solver of their own."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from caffelike.config import StrPath
from caffelike.config.text import UNDECODED
from caffelike.data.geometry import Size
from caffelike.data.layouts import find_parts
from caffelike.data.picture_survey import survey_pictures
from caffelike.data.survey import Survey
from caffelike.data.table_survey import survey_table
from caffelike.diagnostics import DataError, Diagnostic, UsageError, counted, did_you_mean, shown
from caffelike.formats.atomic import atomic_write
from caffelike.interop.imported import all_or_nothing, refuse_overwriting
from caffelike.model.folder import DESCRIPTION, NET, SOLVER
from caffelike.proto import pb
from caffelike.validation import validate
from caffelike.workflow import findings, recipes
from caffelike.workflow.pretrained import BODY, WEIGHTS, Pretrained, read_pretrained
from caffelike.workflow.templating import fill

TASKS = ("classify", "segment", "depth", "detect", "table")
_TARGET_KINDS = {"classes": "CLASSIFY", "numbers": "REGRESS"}
_VALIDATION_FOLDERS = ("val", "valid", "validation")


@dataclass
class Project:
    """What `new` found and chose, in lines of text, and the files that it wrote."""

    folder: Path
    found: list[str]
    chosen: list[str]
    problems: list[Diagnostic]  # the samples that are left out
    warnings: list[Diagnostic]
    files: list[str] = field(default_factory=list)


@dataclass
class _Draft:
    project: Project
    template: str
    settings: recipes.Settings
    pretrained: Pretrained | None = None


def create(
    task: str,
    data: StrPath,
    folder: StrPath,
    target: str | None = None,
    size: Size | None = None,
    backbone: StrPath | None = None,
    decimal: str | None = None,
    target_kind: str | None = None,
) -> Project:
    """Unless all succeeds, nothing is written. No file is ever replaced."""
    _check_request(task, data, folder, target, size or backbone, decimal or target_kind)
    refuse_overwriting(folder, [NET, SOLVER, DESCRIPTION, *[BODY, WEIGHTS] * bool(backbone)])
    if target is not None:
        draft = _for_table(Path(data), Path(folder), _table_settings(target, decimal, target_kind))
    else:
        draft = _for_pictures(task, Path(data), Path(folder), size, backbone)
    _write(draft)
    return draft.project


def _check_request(
    task: str,
    data: StrPath,
    folder: StrPath,
    target: object,
    of_pictures: object,
    of_tables: object,
) -> None:
    if task not in TASKS:
        hint = did_you_mean(task, TASKS) or f"the tasks are {', '.join(TASKS)}"
        raise UsageError(f"there is no task {shown(task)}", hint=hint)
    if task == "table" and target is None:
        raise UsageError("a table needs `--target`, the column to predict")
    if task == "table" and of_pictures:
        raise UsageError("`--size` and `--backbone` are for pictures, not for a table")
    if task != "table" and (target is not None or of_tables):
        raise UsageError("`--target`, `--target-kind` and `--decimal` are for a table")
    if UNDECODED.search(os.path.abspath(data)):
        raise UsageError(f"a config cannot name `{os.path.abspath(data)}`, which is not UTF-8")
    if task == "classify" and Path(folder).resolve().parent == Path(data).resolve():
        raise UsageError(
            f"`{os.fspath(folder)}` would be taken for one more class of `{os.fspath(data)}`",
            hint="give an `--output` outside the data",
        )


def _table_settings(target: str, decimal: str | None, kind: str | None) -> pb.TableDataParameter:
    if decimal not in (None, ".", ","):
        raise UsageError(f"the decimal mark is `.` or `,`, not {decimal!r}")
    if kind is not None and kind not in _TARGET_KINDS:
        raise UsageError(f"a target holds `classes` or `numbers`, not {kind!r}")
    task = _TARGET_KINDS[kind] if kind else None
    return pb.TableDataParameter(target=target, decimal=decimal, task=task)


def _in_options(text: str) -> str:
    """A survey speaks of the fields of a net, which is yet to be written."""
    for kind, task in _TARGET_KINDS.items():
        text = text.replace(f"`task: {task}`", f"`--target-kind {kind}`")
    return re.sub(r'`decimal: "([.,])"`', r"`--decimal \1`", text)


def _for_table(data: Path, folder: Path, settings: pb.TableDataParameter) -> _Draft:
    try:
        survey = survey_table(data, settings)
    except DataError as error:
        found = [replace(x, hint=x.hint and _in_options(x.hint)) for x in error.diagnostics]
        raise DataError.of(found) from None
    survey.notes = list(map(_in_options, survey.notes))
    share = recipes.held_out_share(survey.count)
    project = _project(folder, survey, list(findings.about_table(survey)))
    chosen = recipes.table_settings(survey, round(share * survey.count))
    chosen |= {
        "data": os.path.abspath(data),
        "fraction": share,
        "decimal": settings.decimal or None,
    }
    project.chosen.append(f"{share:.0%} of the rows are held out to test on.")
    return _Draft(project, "table", chosen)


def _for_pictures(
    task: str, data: Path, folder: Path, size: Size | None, backbone: StrPath | None
) -> _Draft:
    parts = find_parts(data) if task == "detect" else _parts(data)
    data, validation = parts["train"], parts.get("val")
    settings = pb.PictureDataParameter(task=task.upper())
    survey = survey_pictures(data, settings, [data.parent])
    if task == "detect" and not len(survey.corners):
        nothing = DataError(f"`{data}` has no box to learn from")
        raise DataError.of([*nothing.diagnostics, *survey.problems[:10]])
    if validation:
        tested = survey_pictures(validation, settings)
        survey = replace(survey, problems=[*survey.problems, *tested.problems])
        if task == "detect":  # a rare class may be in the one part alone
            only_tested = [name for name in tested.class_counts if name not in survey.class_counts]
            survey.class_counts |= dict.fromkeys(only_tested, 0)
            survey.first_pixel = survey.first_pixel and tested.first_pixel
        held_out = tested.count
        where: recipes.Settings = {"test_source": os.path.abspath(validation), "fraction": None}
        split = f"It is tested on the {counted(held_out, 'picture')} of `{validation}`."
    else:
        share = recipes.held_out_share(survey.count, task)
        held_out, where = round(share * survey.count), {"fraction": share}
        split = f"{100 * share:.2g}% of the pictures are held out to test on."
    project = _project(folder, survey, list(findings.about_pictures(survey)))
    pretrained = None
    if backbone:
        pretrained = read_pretrained(
            backbone, lambda own: size or recipes.input_size(survey, own), task != "classify"
        )
    size = pretrained.size if pretrained else size or recipes.input_size(survey)
    chosen = recipes.picture_settings(survey, size, pretrained, held_out)
    project.chosen += [split, f"Pictures are resized to {size[0]}x{size[1]}."]
    if "orientation" in chosen:  # with which the net itself no longer warns
        hint = (
            f"`{NET}` takes them to be; if they are not, write `map_orientation: AS_STORED` there"
        )
        turned = (x for x in survey.warnings if x.code == "turned-picture")
        project.warnings += [replace(x, hint=hint) for x in turned]
    if "test" in parts:
        project.chosen.insert(1, f"`{parts['test']}` is left for `evaluate --data`.")
    if pretrained and pretrained.is_guessed:
        project.chosen.append(
            f"`{pretrained.name}` does not say how its pictures are prepared, so a usual way is "
            "taken: check `colors`, `mean_value` and `std_value`."
        )
    return _Draft(project, "pictures", chosen | where | {"data": os.path.abspath(data)}, pretrained)


def _parts(data: Path) -> dict[str, Path]:
    """A folder may hold `train` with `val` or `test`. Alone, `train` is a class of that name."""
    names = {"train": ("train",), "val": _VALIDATION_FOLDERS[::-1], "test": ("test",)}
    found = {part: data / x for part in names for x in names[part] if os.path.isdir(data / x)}
    return found if "train" in found and len(found) > 1 else {"train": data}


def _project(folder: Path, survey: Survey, found: Sequence[str]) -> Project:
    problems, present = survey.problems, [name for name, n in survey.class_counts.items() if n]
    if len(problems) > survey.count:
        whole = DataError(
            f"only {survey.count} of {survey.count + len(problems)} samples can be used"
        )
        raise DataError.of([*problems[:10], *whole.diagnostics])
    if len(present) == 1 and survey.target.task != "detect":
        raise DataError(f"all is of the class {shown(present[0])}, so there is nothing to learn")
    return Project(folder, [*found, *survey.notes], [], list(problems), [])


def _write(draft: _Draft) -> None:
    project, pretrained = draft.project, draft.pretrained
    settings: recipes.Settings = draft.settings | {"weights": WEIGHTS if pretrained else None}
    texts = {NET: fill(draft.template, settings) + "\n", SOLVER: fill("solver", settings) + "\n"}
    texts |= pretrained.files if pretrained else {}
    project.files = [*texts, *[WEIGHTS] * bool(pretrained)]
    project.chosen.append(
        f"Training takes {counted(settings['epochs'], 'epoch')} in batches of {settings['batch']}."
    )
    with all_or_nothing(project.folder) as partial:
        for name, text in texts.items():
            with atomic_write(partial / name) as temporary:
                temporary.write_text(text, encoding="utf-8", newline="\n")
        if pretrained:
            pretrained.save_weights(partial / WEIGHTS)
        if errors := [x for x in validate(partial / SOLVER) if x.severity == "error"]:
            # They must not point into files that are about to go.
            raise DataError.of([_outside(partial, error) for error in errors])
    project.warnings += validate(project.folder / SOLVER)


def _outside(folder: Path, found: Diagnostic) -> Diagnostic:
    return replace(found, span=None) if Path(found.file or "").parent == folder else found
