"""What Shellac says about input that it refuses: where, and why, in one line."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    field: str
    cause: str
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.file and self.line else self.file
        return ": ".join(part for part in (place, self.field, self.cause) if part)


class InputError(Exception):
    """Input that cannot be used. Its text has one line for each problem."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = list(problems)
        super().__init__("\n".join(map(str, self.problems)))


def refusal(cause: str, field: str = "", file: str = "", line: int = 0) -> InputError:
    return InputError([Problem(field, cause, file, line)])


class ClusterError(Exception):
    """The cluster cannot be reached or refused a request. Its text is one line; `status` is the HTTP status, or 0."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status
