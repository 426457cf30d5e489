"""A least-recently-used cache that belongs to one object, and is freed with it."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(Generic[Value]):
    """Holds up to `size` values. Call it with a key and a function that computes the value.

    `functools.lru_cache` on a method would keep every image alive until a garbage collection.
    """

    def __init__(self, size: int) -> None:
        self._size = self._first_size = size
        self._values: OrderedDict[Hashable, Value] = OrderedDict()

    def make_room(self, count: int) -> None:
        """Grow by `count` values that are used in rotation, and would otherwise all be evicted."""
        self._size = max(self._size, self._first_size + count)

    def __call__(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if key not in self._values:
            self._values[key] = compute()
            if len(self._values) > self._size:
                self._values.popitem(last=False)
        self._values.move_to_end(key)
        return self._values[key]
