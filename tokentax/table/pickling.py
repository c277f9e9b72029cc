"""Pickle what was found in runs without the runs, since calls and actions are told apart by identity."""

import io
import pickle
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tokentax.table.records import Action, Call, Run

_RECORDS = (Run, Call, Action)


class RunPickler:
    """Writes the runs, calls and actions of some runs as positions, and reads those as the records of equal runs."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._runs = runs

    def dumps(self, value: object) -> bytes:
        positions = {record: position for position, record in enumerate(self._records)}

        class Pickler(pickle.Pickler):
            def persistent_id(self, item: object) -> int | None:
                return positions.get(item) if isinstance(item, _RECORDS) else None

        file = io.BytesIO()
        Pickler(file).dump(value)
        return file.getvalue()

    def loads(self, content: bytes) -> Any:
        owner = self

        class Unpickler(pickle.Unpickler):
            def persistent_load(self, position: int) -> Run | Call | Action:
                return owner._records[position]

        return Unpickler(io.BytesIO(content)).load()

    @cached_property
    def _records(self) -> list[Run | Call | Action]:
        records: list[Run | Call | Action] = []
        for run in self._runs:
            records += [run, *run.billed_calls(), *run.all_actions()]
        return records
