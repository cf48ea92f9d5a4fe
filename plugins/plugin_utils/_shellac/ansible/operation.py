"""The base of action plugins that work on one running cache."""

from collections.abc import Callable
from typing import Any, ClassVar

from ..cluster.operations.running import Outcome, RunningCache, find_cache
from ..cluster.operations.url_sources import gather_urls, is_on_the_web
from ..contracts.errors import refusal
from .action import ClusterAction


class OperationAction(ClusterAction):
    """A subclass does its work in `operate`."""

    ARGUMENTS: ClassVar = {"name": {"type": "str"}}  # documented in the fragment shellac.varnish.running_cache
    find: Callable[..., Any] = staticmethod(find_cache)

    def perform(self, arguments: dict[str, Any]) -> dict[str, Any]:
        with self.connect(arguments) as api:
            outcome = self.operate(self.find(api, arguments["name"]), arguments, bool(self._task.check_mode))
        return outcome.result() | ({"diff": outcome.diff} if self._task.diff else {})

    def operate(self, cache: RunningCache, arguments: dict[str, Any], check_mode: bool) -> Outcome:
        raise NotImplementedError

    @staticmethod
    def texts(arguments: dict[str, Any], option: str) -> list[str]:
        """An option that takes one text or a list of them. It is `raw`, since `list` cuts a URL apart at its commas."""
        given = arguments[option]
        items = [] if given in (None, "") else given if isinstance(given, list) else [given]
        if not all(isinstance(item, str | int) for item in items):
            raise refusal("must be text, or a list of text", option)
        return [str(item) for item in items]

    @staticmethod
    def has_empty_list(arguments: dict[str, Any], *options: str) -> bool:
        """A list that a play has worked out may well be empty. That is no mistake, unlike a forgotten option."""
        return any(arguments[option] == [] for option in options)

    def urls(self, arguments: dict[str, Any]) -> list[str]:
        """From the options `urls` and `sources`."""
        sources = self.texts(arguments, "sources")
        found = [source if is_on_the_web(source) else self.find_file(source, "sources") for source in sources]
        return gather_urls(self.texts(arguments, "urls"), found)
