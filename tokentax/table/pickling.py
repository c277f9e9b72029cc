"""Pickle what was found in runs without the runs, since calls and actions are told apart by identity."""

import copyreg
import io
import pickle
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from tokentax.table.records import Action, Call, Run

_Record = Run | Call | Action


class RunPickler:
    """Writes the runs, calls and actions of some runs as positions, and reads those as the records of equal runs."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = runs

    def dumps(self, value: object) -> bytes:
        file = io.BytesIO()
        pickler = pickle.Pickler(file)
        pickler.dispatch_table = copyreg.dispatch_table | dict.fromkeys((Run, Call, Action), self._reduce)
        pickler.dump(value)
        return file.getvalue()

    def loads(self, content: bytes) -> Any:
        def record_at(position: int) -> _Record:
            return self._runs[position] if position < len(self._runs) else self._records[position]

        class Unpickler(pickle.Unpickler):
            def find_class(self, module: str, name: str) -> Callable[..., Any]:
                found = super().find_class(module, name)
                return record_at if found is _record_at else found

        return Unpickler(io.BytesIO(content)).load()

    def _reduce(self, record: _Record) -> Any:
        positions = self._run_positions if isinstance(record, Run) else self._positions
        return (_record_at, (positions[record],)) if record in positions else record.__reduce__()

    @cached_property
    def _run_positions(self) -> dict[_Record, int]:
        return {run: position for position, run in enumerate(self._runs)}

    @cached_property
    def _positions(self) -> dict[_Record, int]:
        return {record: position for position, record in enumerate(self._records)}

    @cached_property
    def _records(self) -> list[_Record]:
        """The runs come first, since most results refer to nothing else."""
        records: list[_Record] = list(self._runs)
        for run in self._runs:
            records += [*run.billed_calls(), *run.all_actions()]
        return records


def _record_at(position: int) -> _Record:
    """Stands in a pickle for the lookup that `RunPickler.loads` makes."""
    raise pickle.UnpicklingError("this pickle needs the runs that it was made from")
