"""Which nets a solver trains and tests, and in which states. The rules are Caffe's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from caffelike.config import (
    Config,
    StrPath,
    bring_up_to_date,
    kind_of,
    load_net,
    load_solver,
    read_config_source,
)
from caffelike.config.epochs import counts_epochs
from caffelike.config.solver_paths import find_file
from caffelike.diagnostics import CaffelikeError, ConfigError, Report, counted
from caffelike.proto import pb

TRAIN_FIELDS = ("net", "net_param", "train_net", "train_net_param")
_Solver = Config[pb.SolverParameter]
_Place = tuple[str, int]  # a field of the solver that names or holds a net


class NetInState(NamedTuple):
    config: Config[pb.NetParameter]
    state: pb.NetState


class SolverNets(NamedTuple):
    """`tests[i]` goes with `test_iter[i]`."""

    train: NetInState
    tests: list[NetInState]


def nets_of(solver: _Solver) -> SolverNets:
    """Read a solver's nets. A file that serves several of them is read once."""
    report = Report()
    check_net_fields(solver, report)
    report.raise_errors()
    train, tests = readable_nets(solver, report)
    report.settle()
    assert train is not None
    return SolverNets(train, tests)


def trained_net(
    file: StrPath, overrides: Iterable[str], report: Report | None = None
) -> tuple[Config[pb.NetParameter], list[pb.NetState]]:
    """The net of a file that is one, or that a solver trains. Only a solver gives it states."""
    source = read_config_source(file)
    if kind_of(source) != "solver":
        return load_net(source, report, overrides), []
    train, tests = nets_of(load_solver(source, overrides))
    return train.config, [net.state for net in (train, *tests) if net.config is train.config]


def readable_nets(solver: _Solver, report: Report) -> tuple[NetInState | None, list[NetInState]]:
    """Like `nets_of`, but mistakes go to the report and a net that cannot be read is left out."""
    param = solver.message
    trained = [(name, 0) for name in TRAIN_FIELDS if param.HasField(name)][:1]
    tested = _test_places(param)
    configs = {place: _read(solver, place, report) for place in dict.fromkeys(trained + tested)}

    def in_state(place: _Place, phase: pb.Phase, stated: list[pb.NetState]) -> NetInState | None:
        if (config := configs[place]) is None:
            return None
        state = pb.NetState(phase=phase)
        for more in (config.message.state, *stated):
            state.MergeFrom(more)
        return NetInState(config, state)

    tests = [in_state(at, pb.TEST, param.test_state[i : i + 1]) for i, at in enumerate(tested)]
    train = in_state(trained[0], pb.TRAIN, [param.train_state]) if trained else None
    return train, [net for net in tests if net is not None]


def with_nets_written_out(solver: _Solver) -> _Solver:
    """A solver that Caffe can read: if a net file needs expanding, all the nets move into it."""
    param, report = solver.message, Report()
    places = [(name, 0) for name in ("net", "train_net") if param.HasField(name)]
    places += [("test_net", index) for index in range(len(param.test_net))]
    nets = [(name, _read(solver, (name, index), report)) for name, index in places]
    report.settle()
    if not any(net and net.is_expanded for _, net in nets):
        return solver
    for name, net in nets:
        assert net is not None
        inline = getattr(param, f"{name}_param")
        (inline.add() if name == "test_net" else inline).CopyFrom(net.message)
        solver.origin.fields.setdefault(f"{name}_param", []).append(net.origin)
        param.ClearField(name)
    return solver


def _test_places(param: pb.SolverParameter) -> list[_Place]:
    places = [("test_net_param", index) for index in range(len(param.test_net_param))]
    places += [("test_net", index) for index in range(len(param.test_net))]
    shared = [(name, 0) for name in ("net", "net_param") if param.HasField(name)]
    count = max(1, len(param.test_state)) if tests_whole_set(param) else len(param.test_iter)
    return places + shared[:1] * (count - len(places))


def tests_whole_set(param: pb.SolverParameter) -> bool:
    """It tests without `test_iter`. A solver that Caffe takes does not, since Caffe would not."""
    if param.test_iter or not (param.test_interval > 0 or param.test_interval_epochs > 0):
        return False
    return bool(counts_epochs(param) or watchers(param) or param.test_net or param.test_net_param)


def watchers(param: pb.SolverParameter) -> list[str]:
    """The fields that act on the monitored test output."""
    names = [name for name in ("early_stop_patience", "snapshot_best") if getattr(param, name)]
    return names + ["lr_policy"] * (param.lr_policy == "plateau")


def _read(solver: _Solver, place: _Place, report: Report) -> Config[pb.NetParameter] | None:
    name, index = place
    value = getattr(solver.message, name)
    value = value if name in TRAIN_FIELDS else value[index]
    try:
        if isinstance(value, str):
            path = find_file(solver, value, name, index, what="net file")
            return load_net(path, report, solver=solver)
        config = Config(pb.NetParameter(), solver.origin.child(name, index).copy())
        config.message.CopyFrom(value)
        bring_up_to_date(config, report)
    except CaffelikeError as error:
        report.add(error.located(solver.origin.where(name, index)))
        return None
    return config


def check_net_fields(solver: _Solver, report: Report) -> None:
    """Check that the nets, `test_iter`, `test_state` and `test_interval` fit together."""
    param = solver.message

    def refuse(code: str, message: str, *path: str | int, hint: str) -> None:
        report.add(ConfigError(message, code=code, at=solver.origin.where(*path), hint=hint))

    trained = [name for name in TRAIN_FIELDS if param.HasField(name)]
    if not trained:
        hint = 'add `net: "FILE"`, or write the net inside a `net_param` block'
        refuse("missing-field", "the solver names no net to train", hint=hint)
        return
    if len(trained) > 1:
        message = f"the solver has both `{trained[0]}` and `{trained[1]}`, but trains one net"
        hint = "keep one: `net` serves training and testing, `train_net` only training"
        refuse("solver-nets", message, trained[1], hint=hint)
        return
    nets, counts = len(_test_places(param)), len(param.test_iter)
    if tests_whole_set(param):
        counts = nets
    if tests_whole_set(param) and not nets:
        at = "test_interval" if param.test_interval else "test_interval_epochs"
        hint = f"add a `test_net`, or use `{trained[0].removeprefix('train_')}` to test one net"
        refuse("solver-nets", f"the solver has a `{at}`, but no net to test", at, hint=hint)
    elif counts > nets:
        message = f"the solver has {counts} `test_iter` for {counted(nets, 'test net')}"
        hint = f"add a `test_net`, or use `{trained[0].removeprefix('train_')}` to test one net"
        refuse("solver-nets", message, "test_iter", nets, hint=hint)
    elif counts < nets:
        message = f"the solver has {counts} `test_iter` for {counted(nets, 'test net')}"
        hint = "give each test net a `test_iter`: the number of batches in one test"
        refuse(
            "solver-nets", message, "test_net" if param.test_net else "test_net_param", hint=hint
        )
    elif len(param.test_state) not in (0, nets):
        message = (
            f"the solver has {len(param.test_state)} `test_state` for {counted(nets, 'test net')}"
        )
        hint = "give one for each `test_iter`, or none" if param.test_iter else "give one for each"
        refuse("solver-nets", message, "test_state", hint=hint)
    elif nets and param.test_interval <= 0 and param.test_interval_epochs <= 0:
        at = "test_interval" if param.HasField("test_interval") else "test_iter"
        message = "the solver has a `test_iter`, so it needs a `test_interval` above 0"
        refuse("solver-nets", message, at, hint="`test_interval: 500` tests every 500 iterations")
