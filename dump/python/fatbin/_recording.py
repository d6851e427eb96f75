"""A recording, and the questions that can be asked of it."""

from __future__ import annotations

import json
import operator
import os
import pathlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, TypeVar, overload

from . import _native, _tables
from ._crash import Crash, Hazard
from ._launch import Frame, Launch, launch_id, warned
from ._options import (
    Filters,
    Launches,
    Path,
    Paths,
    all_existing,
    command,
    existing,
    launch_set,
    listed,
    selection,
)
from ._rows import Row, Rows, Site, Source, checked

if TYPE_CHECKING:
    import pandas
    from typing_extensions import Unpack


class Growth(Row):
    """How the largest magnitude rose before a NaN."""

    layer: str | None
    op: str | None
    in_backward: bool
    start: float
    peak: float
    since_step: int | None
    since_index: int


class Finding(Row):
    """A row of `fatbin-dump nan`, `diff`, `replay` or `explain`. str() gives the command's text."""

    index: int
    node: int | None
    graph: int | None
    kernel: str | None
    finding: str
    reason: str | None
    op: str | None
    stack: list[Frame] | None
    in_backward: bool
    layer: str | None
    step: int | None
    tensor_name: str | None
    arg: int | None
    at: int | None
    name: str | None
    buffer: str | None
    type: str | None
    element: int | None
    member: int | None
    position: list[int] | None
    expected: int | float | None
    actual: int | float | None
    count: int | None
    total: int | None
    max_absolute_error: float | None
    max_relative_error: float | None
    in_inputs: bool | None
    second_index: int | None
    relocated: bool | None
    default_tolerance: bool | None
    varies: bool | None
    milliseconds: float | None
    relative_error: float | None
    tolerance: float | None
    compared: str | None
    growth: Growth | None

    _classes = {"stack": Frame, "growth": Growth}
    _shown = (
        "index",
        "node",
        "finding",
        "step",
        "layer",
        "op",
        "arg",
        "element",
        "position",
        "actual",
        "expected",
        "reason",
    )

    def __init__(self, fields: dict[str, Any], text: str, recording: Recording) -> None:
        super().__init__(fields)
        self._text = text
        self._recording = recording

    @property
    def launch(self) -> Launch:
        """The launch that it is about."""
        return self._recording.launch(launch_id(self.index, self.node))

    def __str__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return _tables.preformatted(self._text)


class Explanation(Finding):
    """What `explain` says of a launch."""

    block_index: list[int] | None
    thread_index: list[int] | None
    code_offset: int | None
    instruction: str | None
    source: Source | None
    operands: list[int | float] | None
    byte_offset: int | None
    causes: list[Site] | None
    others: list[Site] | None
    agrees: bool | None

    _classes = {**Finding._classes, "source": Source, "causes": Site, "others": Site}


AnyFinding = TypeVar("AnyFinding", bound=Finding)


class Findings(Rows[AnyFinding]):
    def _repr_html_(self) -> str:
        return _tables.preformatted("\n".join([*map(str, self), *self.notes]))


@dataclass(frozen=True)
class Export:
    """What `Recording.export` wrote. `notes` says which launches it left out, and why.

    For a reproducer, `contents` lists the program's memory that it holds.
    """

    path: pathlib.Path
    count: int
    notes: list[str]
    contents: list[str]


class Recording(Sequence[Launch]):
    """The launches of one process, which are read as they are asked for. It may still be growing.

    `folder` is the one given to `fatbin-dump run`, or one recording in it. `types` names C headers,
    or binaries built with -g, that declare the kernels' parameters.

    Where only some launches were recorded, their positions here are not their numbers; see `launch`.
    Methods that take `launches` take numbers: 81, range(10, 20), [3, "120.3"] or "3,9-12".
    They also take the commands' filters: steps=2, nvtx="forward", op="softmax" or layer="h.3.mlp".
    """

    def __init__(self, folder: Path = "fatbin-dump.out", *, types: Paths = ()) -> None:
        self._types = all_existing(types)
        self._native = _native.Recording(existing(folder), self._types)
        self._pid = os.getpid()
        self.folder = pathlib.Path(self._native.folder)

    def _open(self) -> _native.Recording:
        # A fork leaves the reader's thread behind.
        if self._pid != os.getpid():
            self._reopen()
        return self._native

    def _reopen(self) -> None:
        self._native = _native.Recording(self.folder, self._types)
        self._pid = os.getpid()

    def __len__(self) -> int:
        return self._open().count()

    @overload
    def __getitem__(self, position: SupportsIndex) -> Launch: ...
    @overload
    def __getitem__(self, position: slice) -> list[Launch]: ...
    def __getitem__(self, position: SupportsIndex | slice) -> Launch | list[Launch]:
        if isinstance(position, slice):
            return [self[one] for one in range(len(self))[position]]
        number = operator.index(position)
        if number < 0:
            number += len(self)
        row = warned(*self._open().row_at(number)) if 0 <= number < 2**63 else None
        if row is None:
            raise IndexError(f"the recording has {len(self)} launches, so none at position {position}")
        return Launch(json.loads(row), self._open)

    def launch(self, number: SupportsIndex | str) -> Launch:
        """The launch of this number, as the commands print it: 81, or "120.3" for a graph's kernel."""
        name = number if isinstance(number, str) else str(operator.index(number))
        return Launch(json.loads(warned(*self._open().row(name))), self._open)

    def find_nan(
        self,
        launches: Launches = None,
        *,
        kernel: str | None = None,
        all: bool = False,
        inf: bool = False,
        dtype: str | Iterable[str] = (),
        **filters: Unpack[Filters],
    ) -> Rows[Finding]:
        """The first launch that wrote a NaN, or `all` of them. With `inf`, infinities count too.

        Those have the `finding` "nan"; launches that are "inconclusive" are listed too. `kernel` is a
        regular expression. `dtype` is for buffers of unknown type: "float32" or "KERNEL:ARG=float32".
        """
        report = _native.find_nan(
            self.folder, self._types, selection(launches, filters), kernel, (all, inf), listed(dtype)
        )
        return checked(self._findings(report, Finding), report)

    def diff(
        self,
        other: Recording | Path,
        launches: Launches = None,
        *,
        by: Literal["launch", "layer"] = "launch",
        rtol: float = 0,
        atol: float = 0,
        **filters: Unpack[Filters],
    ) -> Rows[Finding]:
        """The first launch where `other` differs, after any that are "inconclusive".

        This recording's values are the expected ones. Floats are equal within
        atol + rtol * abs(expected). With by="layer" there is a finding for each call of a layer, and
        rtol bounds its `relative_error`.
        """
        second = folder_of(other)
        report = _native.diff(
            (self.folder, second), self._types, selection(launches, filters), (rtol, atol), by
        )
        return checked(self._findings(report, Finding), report)

    def crash(self, core: Path | None = None) -> Crash:
        """Which launch faulted, or which the program waits for. It may still be running.

        `core` is the GPU's core dump of the same run.
        """
        report = _native.crash(self.folder, self._types, None if core is None else existing(core))
        return checked(Crash(json.loads(report.rows[0]), report.texts[0]), report)

    def hazards(
        self, launches: Launches = None, *, all: bool = False, **filters: Unpack[Filters]
    ) -> Rows[Hazard]:
        """Stale pointers and accesses that nothing orders, and then any that are "inconclusive".

        One that comes up again is only counted, unless `all` is set.
        """
        report = _native.hazards(self.folder, self._types, selection(launches, filters), all)
        rows = zip(report.rows, report.texts, strict=True)
        return checked(Rows((Hazard(json.loads(row), text) for row, text in rows), report.notes), report)

    def replay(
        self,
        launches: Launches = None,
        *,
        cpu: bool = False,
        ptxas: Path | None = None,
        driver: Path | None = None,
        device: int = 0,
        module: Path | None = None,
        repeat: int | None = None,
        relocate: bool = False,
        collectives: bool = False,
        timeout: float = 300,
        rtol: float = 0,
        atol: float = 0,
        **filters: Unpack[Filters],
    ) -> Rows[Finding]:
        """Runs launches again from their recorded inputs, and compares their outputs.

        There is a finding for each launch, which is "match" if all is well. They run in another
        process, so a crash or a hang there is only a finding. The options are the command's.
        """
        if cpu and (driver is not None or device or repeat is not None or relocate):
            raise ValueError("cpu=True cannot go with driver, device, repeat or relocate")
        options = {
            "launches": selection(launches, filters),
            "cpu": cpu,
            "ptxas": None if ptxas is None else existing(ptxas),
            "driver": None if driver is None else existing(driver),
            "device": device,
            "module": None if module is None else existing(module),
            "repeat": repeat,
            "relocate": relocate,
            "collectives": collectives,
            "timeout": timeout,
            "tolerance": (rtol, atol),
        }
        report = _native.replay(self.folder, self._types, command(), options)
        return checked(self._findings(report, Finding), report)

    def explain(
        self,
        launches: Launches = None,
        *,
        blocks: Launches = None,
        all: bool = False,
        inf: bool = False,
        dtype: str | Iterable[str] = (),
        module: Path | None = None,
        ptxas: Path | None = None,
        **filters: Unpack[Filters],
    ) -> Rows[Explanation]:
        """Runs launches on the CPU with every check, up to the first finding or `all` of them.

        There is a row for each launch, which is "clean" if all is well. `blocks` takes numbers as
        `launches` does. The options are the command's.
        """
        options = {
            "launches": selection(launches, filters),
            "blocks": launch_set(blocks),
            "all": all,
            "inf": inf,
            "dtypes": listed(dtype),
            "module": None if module is None else existing(module),
            "ptxas": None if ptxas is None else existing(ptxas),
        }
        report = _native.explain(self.folder, self._types, options)
        return checked(self._findings(report, Explanation), report)

    def export(
        self,
        output: Path,
        format: Literal["c", "zluda", "perfetto", "html"] = "c",
        launches: Launches = None,
        *,
        against: Recording | Path | None = None,
        values: bool = False,
        **filters: Unpack[Filters],
    ) -> Export:
        """Writes launches as a C program or zluda_dump's folders, in a new folder; or a timeline or page.

        A page can compare `against` the expected run, and has elements and source only with `values`.
        """
        second = None if against is None else folder_of(against)
        path = pathlib.Path(output).absolute()
        count, report = _native.export(
            self.folder, self._types, selection(launches, filters), format, path, (second, values)
        )
        return checked(Export(path, count, report.notes, report.texts), report)

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each launch, with its fields as columns, and the `file` and `line` that made it."""
        return _tables.data_frame(self)

    def _repr_html_(self) -> str:
        return _tables.html_table(self, str(self.folder))

    def _findings(self, report: _native.Report, kind: type[AnyFinding]) -> Rows[AnyFinding]:
        rows = zip(report.rows, report.texts, strict=True)
        return Findings((kind(json.loads(row), text, self) for row, text in rows), report.notes)

    def __reduce__(self) -> tuple[Any, ...]:
        return reopen, (self.folder, self._types)

    def __repr__(self) -> str:
        return f"Recording({str(self.folder)!r})"


def folder_of(recording: Recording | Path) -> Path:
    return recording.folder if isinstance(recording, Recording) else existing(recording)


def reopen(folder: Path, types: Paths) -> Recording:
    return Recording(folder, types=types)


def recordings(folder: Path = "fatbin-dump.out", *, types: Paths = ()) -> list[Recording]:
    """Every recording in a folder, oldest first. There is one for each process, as for a job's ranks."""
    processes = sorted(_native.processes(existing(folder)), key=lambda process: process[2])
    return [Recording(path, types=types) for path, _pid, _start in processes]
