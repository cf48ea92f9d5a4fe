"""A small declarative schema language.

One tree of these types yields the validation, the defaults, the CRD, the JSON Schema and the field reference, so they
cannot disagree. `read` never raises: it notes every problem and goes on, and returns the value in the form that the
rest of Shellac uses (seconds, bytes, every default filled). Types are read leniently, as people write them.
"""

import difflib
import ipaddress
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Self

from ...contracts.errors import Problem
from ...contracts.scalars import Unquoted
from ..documents import MAX_DEPTH, tidy
from . import units

BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
PRESERVE = "x-kubernetes-preserve-unknown-fields"
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")
_UNSTORABLE_CHARACTER = re.compile("[\x00\ud800-\udfff]")


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    format: int = 1  # the highest `since` of the fields that were given

    def refuse(self, path: str, cause: str) -> None:
        self.problems.append(Problem(path, cause))

    def warn(self, path: str, cause: str) -> None:
        self.warnings.append(Problem(path, cause))


def suggestion(word: str, known: Iterable[str]) -> str:
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower()[:100], by_lower_case, 1)
    return f"; did you mean {by_lower_case[nearest[0]]}?" if nearest else ""


def _shown(value: Any) -> str:
    if isinstance(value, Mapping | list):
        return "a list" if isinstance(value, list) else "a mapping"
    text = scalar_text(value)
    return repr(text if len(text) < 60 else text[:57] + "...")


def scalar_text(value: Any) -> str:
    if isinstance(value, Mapping | list):
        raise ValueError(f"must be a single value, not {_shown(value)}")
    return str(value).lower() if isinstance(value, bool) else "".join(str(value))  # join drops a subclass of str


@dataclass(frozen=True)
class Field:
    doc: str = ""
    _: KW_ONLY
    default: Any = None  # as a user would write it
    required: bool = False
    inert: str = ""  # why the field has no effect, for fields that are accepted for a peer's sake
    since: int = 1  # the config format that brought it

    label: ClassVar[str]
    json_types: ClassVar[tuple[str, ...]]

    def read(self, value: Any, path: str, findings: Findings) -> Any:
        """The checked value; None when it is absent and has no default, or is refused."""
        if value is None:
            if self.required:
                findings.refuse(path, "is required")
                return None
            if (value := self.when_absent()) is None:
                return None
        elif self.inert and value not in ({}, [], {"enabled": False}):
            findings.warn(path, f"has no effect: {self.inert}")
        elif self.since > 1:
            findings.format = max(findings.format, self.since)
        try:
            return self.convert(value, path, findings)
        except ValueError as error:
            findings.refuse(path, str(error))
            return None

    def when_absent(self) -> Any:
        return self.default

    def convert(self, value: Any, path: str, findings: Findings) -> Any:
        raise NotImplementedError

    def constraints(self, crd: bool) -> dict[str, Any]:
        return {}

    def schema(self, crd: bool) -> dict[str, Any]:
        """The structural schema of a CRD, or JSON Schema."""
        described = {"description": self.description()} if self.description() else {}
        if not crd and self.default is not None:
            described["default"] = self.default
        if len(self.json_types) == 1:
            return described | {"type": self.json_types[0]} | self.constraints(crd)
        return described | ({PRESERVE: True} if crd else {"type": list(self.json_types)})

    def description(self) -> str:
        return f"{self.doc} Has no effect: {self.inert}.".strip() if self.inert else self.doc


@dataclass(frozen=True, kw_only=True)
class Text(Field):
    choices: tuple[str, ...] = ()
    pattern: str = ""  # the whole value must match
    hint: str = ""  # the pattern in words
    max_length: int = 4096
    multiline: bool = False

    label = "text"
    json_types: ClassVar[tuple[str, ...]] = ("string",)

    def convert(self, value: Any, path: str, findings: Findings) -> str:
        text = scalar_text(value)
        if len(text) > self.max_length:
            raise ValueError(f"is longer than the limit of {self.max_length} characters")
        if (_UNSTORABLE_CHARACTER if self.multiline else _CONTROL_CHARACTER).search(text):
            raise ValueError(f"must not hold {'a NUL' if self.multiline else 'a line break or control character'}")
        if self.choices and text not in self.choices:
            raise ValueError(f"{_shown(text)} is not one of {', '.join(self.choices)}{suggestion(text, self.choices)}")
        if self.pattern and not re.fullmatch(self.pattern, text):
            raise ValueError(f"{_shown(text)} must {f'be {self.hint}' if self.hint else f'match {self.pattern}'}")
        if self.required and not text:
            raise ValueError("must not be empty")
        return text

    def constraints(self, crd: bool) -> dict[str, Any]:
        if self.choices:
            return {"enum": list(self.choices)}
        return {"pattern": f"^({self.pattern})$"} if self.pattern and not crd else {}


@dataclass(frozen=True, kw_only=True)
class Code(Text):
    """VCL, or a template for it. Blank text counts as absent."""

    max_length: int = 256 * 1024
    multiline: bool = True

    label = "VCL"

    def convert(self, value: Any, path: str, findings: Findings) -> Any:
        text = tidy(super().convert(value, path, findings)).rstrip()
        return text + "\n" if text else None


class Html(Code):
    label = "HTML"


class Scalar(Text):
    """Text that is often written as a number or a boolean."""

    json_types = ("string", "number", "boolean")


class Cidr(Text):
    label = "CIDR"

    def convert(self, value: Any, path: str, findings: Findings) -> str:
        try:
            return str(ipaddress.ip_network(scalar_text(value).replace("%", "!"), strict=False))  # no zone index
        except ValueError:
            raise ValueError(f"{_shown(value)} is not an address or a range such as 10.0.0.0/8") from None


@dataclass(frozen=True, kw_only=True)
class Number(Field):
    minimum: float = 0
    maximum: float = 2**31 - 1

    label = "number"
    json_types = ("number",)

    def convert(self, value: Any, path: str, findings: Findings) -> float:
        try:
            number = float(scalar_text(value))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise ValueError(f"must be a number, not {_shown(value)}")
        if not self.minimum <= number <= self.maximum:
            bound = f"at least {self.minimum}" if number < self.minimum else f"at most {self.maximum}"
            raise ValueError(f"must be {bound}, not {scalar_text(value)}")
        return number

    def constraints(self, crd: bool) -> dict[str, Any]:
        return {"minimum": self.minimum, "maximum": self.maximum}


class Integer(Number):
    label = "integer"
    json_types = ("integer",)

    def convert(self, value: Any, path: str, findings: Findings) -> int:
        number = super().convert(value, path, findings)
        if number != int(number):
            raise ValueError(f"must be a whole number, not {number}")
        if isinstance(value, Unquoted) and value.value != number:
            raise ValueError(f"{value} is octal in YAML; write it without the leading zero")
        return int(number)


class Boolean(Field):
    label = "boolean"
    json_types = ("boolean",)

    def convert(self, value: Any, path: str, findings: Findings) -> bool:
        if (text := scalar_text(value).lower()) not in BOOLEANS:
            raise ValueError(f"must be true or false, not {_shown(value)}")
        return BOOLEANS[text]


@dataclass(frozen=True, kw_only=True)
class Duration(Field):
    minimum: float = 0
    maximum: float = 10 * 365 * 86400

    label = "duration"
    json_types = ("string", "number")

    def convert(self, value: Any, path: str, findings: Findings) -> float | None:
        amount = units.seconds(scalar_text(value)[:100])
        if self.minimum and not amount:  # how Go programs write a duration that was not set
            return self.default and units.seconds(self.default)
        if not self.minimum <= amount <= self.maximum:
            raise ValueError(f"must be between {self.minimum:g}s and {self.maximum:.0f}s, not {scalar_text(value)}")
        return amount


@dataclass(frozen=True, kw_only=True)
class Size(Field):
    minimum: int = 0

    label = "quantity"
    json_types = ("string", "number")

    def convert(self, value: Any, path: str, findings: Findings) -> int | None:
        amount = units.size(scalar_text(value)[:100])
        if self.minimum and not amount:  # how Go programs write a size that was not set
            return None
        if amount < self.minimum:
            raise ValueError(f"{amount} bytes is too small; the least is {units.mebibytes(self.minimum)}")
        return amount


class Port(Field):
    label = "port number or name"
    json_types = ("integer", "string")

    def convert(self, value: Any, path: str, findings: Findings) -> int | str:
        text = scalar_text(value)
        if re.fullmatch(r"(?=.*[a-z])[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", text):
            return text
        if not re.fullmatch(r"[1-9]\d{0,4}(\.0)?", text) or float(text) > 65535:
            raise ValueError(f"{_shown(value)} must be a number from 1 to 65535 or a port's name")
        return int(float(text))


class Count(Field):
    label = "integer or percentage"
    json_types = ("integer", "string")

    def convert(self, value: Any, path: str, findings: Findings) -> int | str:
        if not re.fullmatch(r"\d{1,6}|(100|\d{1,2})%", text := scalar_text(value)):
            raise ValueError(f"{_shown(value)} must be a number of pods or a percentage such as 25%")
        return text if text.endswith("%") else int(text)


@dataclass(frozen=True)
class List(Field):
    item: Field = Text()
    _: KW_ONLY
    unique: str = ""  # the key whose value no two items may share
    min_items: int = 0
    max_items: int = 1000

    label = "list"
    json_types = ("array",)

    def when_absent(self) -> Any:
        return self.default or []

    def convert(self, value: Any, path: str, findings: Findings) -> list[Any]:
        if not isinstance(value, list):
            raise ValueError(f"must be a list, not {_shown(value)}")
        if not self.min_items <= len(value) <= self.max_items:
            raise ValueError(f"must have between {self.min_items} and {self.max_items} items, not {len(value)}")
        items, seen = [], set()
        for index, given in enumerate(value):
            if given is None:
                findings.refuse(f"{path}[{index}]", "is empty")
            items.append(item := self.item.read(given, f"{path}[{index}]", findings) if given is not None else None)
            if self.unique and item and isinstance(name := item.get(self.unique), str):
                if name in seen:
                    findings.refuse(f"{path}[{index}].{self.unique}", f"{_shown(name)} is used twice")
                seen.add(name)
        return items

    def constraints(self, crd: bool) -> dict[str, Any]:
        return {"items": self.item.schema(crd)}


@dataclass(frozen=True)
class Map(Field):
    value: Field = field(default_factory=Scalar)
    _: KW_ONLY
    key: Text = Text()
    optional: bool = False  # stays absent, instead of empty, when it is not given

    label = "map"
    json_types = ("object",)

    def when_absent(self) -> Any:
        return None if self.optional else self.default or {}

    def convert(self, value: Any, path: str, findings: Findings) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise ValueError(f"must be a mapping, not {_shown(value)}")
        entries = {
            self.key.read(scalar_text(key), f"{path}.{key}", findings): self.value.read(item, f"{path}.{key}", findings)
            for key, item in sorted(value.items(), key=lambda entry: str(entry[0]))
        }
        return {key: item for key, item in entries.items() if item is not None}

    def constraints(self, crd: bool) -> dict[str, Any]:
        return {"additionalProperties": self.value.schema(crd)}


@dataclass(frozen=True)
class Object(Field):
    fields: Mapping[str, Field] = field(default_factory=dict)
    _: KW_ONLY
    optional: bool = False  # stays absent, instead of filled with defaults, when it is not given
    open: bool = False  # other fields pass through to Kubernetes

    label = "object"
    json_types: ClassVar[tuple[str, ...]] = ("object",)

    def of(self, **fields: Field) -> Self:
        return replace(self, fields=fields)

    def when_absent(self) -> Any:
        return None if self.optional or self.inert else {}

    def convert(self, value: Any, path: str, findings: Findings) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise ValueError(f"must be a mapping, not {_shown(value)}")
        result = {}
        for key in value:
            if key in self.fields:
                continue
            if self.open:
                result[str(key)] = _kubernetes_value((str(key),), value[key], f"{path}.{key}", findings)
            else:
                findings.refuse(f"{path}.{key}", f"unknown field{suggestion(str(key), self.fields)}")
        result |= {key: kind.read(value.get(key), f"{path}.{key}", findings) for key, kind in self.fields.items()}
        return {key: item for key, item in result.items() if item is not None}

    def constraints(self, crd: bool) -> dict[str, Any]:
        # The API server must keep a misspelt field, or nothing could report it.
        result: dict[str, Any] = {PRESERVE: True} if crd else {"additionalProperties": self.open}
        if self.fields:
            result["properties"] = {key: kind.schema(crd) for key, kind in self.fields.items()}
        if required := [key for key, kind in self.fields.items() if kind.required]:
            result["required"] = required
        return result


class OneOrSeveral(Object):
    """An object, or a list of them. It keeps the form that it was given in."""

    label = "object, or a list of them"
    json_types = ("object", "array")

    def convert(self, value: Any, path: str, findings: Findings) -> Any:
        one = Object(fields=self.fields)
        if isinstance(value, list):
            findings.format = max(findings.format, 3)
        return (List(item=one, max_items=20) if isinstance(value, list) else one).convert(value, path, findings)

    def schema(self, crd: bool) -> dict[str, Any]:
        one = Object(fields=self.fields).schema(crd)
        return super().schema(crd) | {"properties": one["properties"]} | ({} if crd else {"items": one})


def as_given(kind: Any, value: Any) -> Any:
    """The field that describes the form of this value. Whatever walks a spec beside its schema asks this first."""
    is_several = isinstance(kind, OneOrSeveral) and isinstance(value, list)
    return List(item=Object(fields=kind.fields)) if is_several else kind


@dataclass(frozen=True, kw_only=True)
class Raw(Object):
    """A part of a Kubernetes object. It passes through, and the API server checks what `fields` does not."""

    optional: bool = True
    open: bool = True


# A fragment that Kubernetes accepts keeps its meaning. These tables only mend a value whose type the API server would
# refuse, such as `args: [sleep, 1]`. tests/api/test_fragments.py holds them against Kubernetes' own schema.
_TEXT_FIELDS = {"name", "key", "value", "values", "args", "command", "cpu"}
_SIZE_FIELDS = {"memory", "storage", "sizeLimit", "ephemeral-storage"}
_BOOLEAN_FIELDS = {"readOnly", "optional", "runAsNonRoot", "readOnlyRootFilesystem", "allowPrivilegeEscalation"}
_INTEGER_FIELDS = re.compile(r".*(Seconds|Threshold)|containerPort|port|weight|maxSkew|minDomains|runAs(User|Group)")
_INTEGERS_BY_PARENT = {("policies", "value"), ("exitCodes", "values")}
# The keys of these are the user's, and say nothing about a type.
_MAPS_OF_TEXT = {"labels", "annotations", "matchLabels", "nodeSelector", "volumeAttributes", "options"}


def _kubernetes_value(fields: tuple[str, ...], value: Any, path: str, findings: Findings) -> Any:
    """`fields` are the keys that lead to the value, with "" for each list on the way."""
    if len(fields) > MAX_DEPTH:
        raise ValueError(f"is nested deeper than the limit of {MAX_DEPTH} levels")
    names = [name for name in fields if name]
    name, parent = names[-1] if names else "", names[-2] if names[1:] else ""
    if value is None:
        return None
    if name in _SIZE_FIELDS and parent not in _MAPS_OF_TEXT:
        return scalar_text(value) if Size().read(value, path, findings) is not None else None
    if isinstance(value, Mapping):
        entries = ((scalar_text(key), item) for key, item in value.items() if item is not None)
        return {key: _kubernetes_value((*fields, key), item, f"{path}.{key}", findings) for key, item in entries}
    if isinstance(value, list | tuple):
        return [_kubernetes_value((*fields, ""), item, f"{path}[{at}]", findings) for at, item in enumerate(value)]
    is_count = (parent, name) in _INTEGERS_BY_PARENT
    if parent in _MAPS_OF_TEXT or (name in _TEXT_FIELDS and not is_count):
        return scalar_text(value)
    if name in _BOOLEAN_FIELDS:
        return Boolean().read(value, path, findings)
    if isinstance(value, Unquoted):
        value = value.value
    if isinstance(value, int | float):
        if not abs(value) < 2**63:
            findings.refuse(path, "is not a number that Kubernetes can store")
        return value
    text = scalar_text(value)
    return int(text) if (is_count or _INTEGER_FIELDS.fullmatch(name)) and re.fullmatch(r"\d{1,10}", text) else text
