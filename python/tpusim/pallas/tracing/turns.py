"""On a mesh, XLA calls back once from each device. This tells which of those callbacks make up one kernel call."""

import dataclasses
import threading
from collections import Counter
from typing import Any


@dataclasses.dataclass(eq=False)
class Turn:
    """One kernel call, which all the chips that make it share."""

    lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)
    outputs: dict[int, Any] | None = None  # by chip, until it has fetched them


class Execution:
    """One run of a compiled function on several devices."""

    def __init__(self) -> None:
        self.failure: Exception | None = None  # the first
        self._visits: Counter[tuple[int, int]] = Counter()
        self._turns: dict[tuple[int, int], Turn] = {}
        self._lock = threading.Lock()

    def turn(self, site: int, chip: int) -> Turn:
        """A chip's nth visit to a call site goes with the others' nth."""
        with self._lock:
            self._visits[site, chip] += 1
            return self._turns.setdefault((site, self._visits[site, chip]), Turn())
