"""A template function with a Go signature, which is checked before each call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .. import limits
from ..data import UNKNOWN
from ..errors import AuthorsFault, Fault
from .formatting import type_name

_TYPES: dict[str, tuple[type, str]] = {
    "s": (str, "a string"),
    "i": (int, "an integer"),
    "b": (bool, "a bool"),
    "l": (list, "a list"),
    "m": (dict, "a map"),
}


@dataclass(frozen=True)
class Function:
    """A signature has a letter of `_TYPES` for each parameter, or `a` for any. `*` makes the last one variadic."""

    signature: str
    body: Callable[..., Any]
    allocates: bool = True  # false if it only picks among values that exist

    def call(self, name: str, arguments: list[Any]) -> Any:
        letters = self.signature.rstrip("*")
        variadic = letters != self.signature
        least = len(letters) - variadic
        if len(arguments) < least or (len(arguments) > least and not variadic):
            raise Fault(
                f"{name} takes {'at least ' * variadic}{least} argument{'s' * (least != 1)}, not {len(arguments)}"
            )
        if any(argument is UNKNOWN for argument in arguments):
            return UNKNOWN
        for index, argument in enumerate(arguments):
            letter = letters[min(index, len(letters) - 1)]
            if letter == "i" and isinstance(argument, float) and argument.is_integer():
                arguments[index] = int(argument)
            elif letter == "m" and argument is None:
                arguments[index] = {}
            elif letter != "a":
                kind, wanted = _TYPES[letter]
                if not isinstance(argument, kind) or (letter == "i" and isinstance(argument, bool)):
                    raise Fault(f"argument {index + 1} of {name} must be {wanted}, but is {type_name(argument)}")
        try:
            result = self.body(*arguments)
        except AuthorsFault:
            raise
        except Fault as fault:
            raise Fault(f"{name}: {fault}") from None
        except ZeroDivisionError:
            raise Fault(f"{name}: division by zero") from None
        except (ArithmeticError, ValueError, TypeError, LookupError):
            raise Fault(f"{name} cannot work with these arguments") from None  # Python's message may quote them
        limits.step()
        return limits.charge_for(result) if self.allocates else result
