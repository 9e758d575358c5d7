"""Changes to JAX that are undone when their last user is done."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

Patch = AbstractContextManager[Any]


def attribute(owner: Any, name: str, value: Any) -> Patch:
    return mock.patch.object(owner, name, value, create=True)


@contextlib.contextmanager
def entry(table: MutableMapping[Any, Any], key: Any, value: Any) -> Iterator[None]:
    """Unlike `mock.patch.dict`, this keeps what others add to the table meanwhile."""
    before = {key: table[key]} if key in table else {}
    table[key] = value
    try:
        yield
    finally:
        del table[key]
        table.update(before)


class Shared:
    """A context that applies patches. It may be nested, and entered by several threads."""

    def __init__(self, patches: Callable[[], Iterable[Patch]]) -> None:
        self._patches = patches
        self._applied = contextlib.ExitStack()
        self._users = 0
        self._lock = threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                for patch in self._patches():
                    self._applied.enter_context(patch)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._applied.close()
