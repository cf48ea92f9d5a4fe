"""The budget of one rendering.

A template runs in a thread of the agent, and a thread cannot be stopped from outside. So both engines report their
steps and allocations here, and whatever can multiply a size (repeat, replace, join, a width) asks before it does.
Time is the thread's CPU time, so that a busy node does not fail a good template.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from .errors import Fault

CPU_SECONDS = 2.0
OUTPUT_BYTES = 4 << 20
OUTPUT_LINES = 200_000
VALUE_BYTES = 2 << 20
ALLOCATED_BYTES = 16 << 20
ITEM_BYTES = 64  # about what Python spends on one item of a list or map
TOKENS = 20_000
DEPTH = 40

TOO_SLOW = f"rendering takes more than {CPU_SECONDS:g} s"
TOO_MANY_VALUES = f"rendering builds more than {ALLOCATED_BYTES >> 20} MiB of values"
TOO_LONG = f"the VCL is larger than {OUTPUT_BYTES >> 20} MiB or {OUTPUT_LINES:,} lines"
EXHAUSTED = (TOO_SLOW, TOO_MANY_VALUES, TOO_LONG)

Value = TypeVar("Value")


@dataclass
class Budget:
    deadline: float
    steps: int = 0
    allocated: int = 0
    guessed: bool = False  # a preview read a value that it does not have


_budget: ContextVar[Budget] = ContextVar("budget")
current = _budget.get


@contextmanager
def budget() -> Iterator[Budget]:
    token = _budget.set(Budget(time.thread_time() + CPU_SECONDS))
    try:
        yield current()
    finally:
        _budget.reset(token)


def step() -> None:
    spent = current()
    spent.steps += 1
    if not spent.steps % 16 and time.thread_time() > spent.deadline:
        raise Fault(TOO_SLOW)


def allow(size: int) -> None:
    """Refuse a value of this many bytes before it is built."""
    if size > VALUE_BYTES:
        raise Fault(f"a value would be larger than {VALUE_BYTES >> 20} MiB")


def charge(size: int) -> None:
    allow(size)
    spent = current()
    spent.allocated += size
    if spent.allocated > ALLOCATED_BYTES:
        raise Fault(TOO_MANY_VALUES)
    step()


def charge_for(value: Value) -> Value:
    """Charge for a new value, but not for the older values inside it."""
    if isinstance(value, str):
        charge(len(value) if value.isascii() else 4 * len(value))
    elif isinstance(value, dict):
        charge(ITEM_BYTES * (len(value) + 1))
    elif isinstance(value, list | tuple):
        charge(ITEM_BYTES + 8 * len(value))
    else:
        step()
    return value


def weigh(value: Any) -> int:
    """The size of a value written out. A list that holds one list twice, forty levels deep, is small until then."""
    total = 0
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, str):
            total += len(item)
        elif isinstance(item, dict):
            total += ITEM_BYTES * len(item)
            pending += item
            pending += item.values()
        elif isinstance(item, list | tuple):
            total += ITEM_BYTES * len(item)
            pending += item
        elif isinstance(item, int) and item.bit_length() > 128:
            raise Fault("a number is too large")
        if total > VALUE_BYTES:
            allow(total)
    if total > 1 << 16:
        current().steps |= 15  # that was slow: look at the clock now
    step()
    return total
