"""Changes as `--diff` shows them: objects as YAML, the VCL as text, and never a Secret's data."""

from collections.abc import Iterable

from ..contracts.ownership import title
from ..objects import publication
from ..spec import documents
from .applier import DIGEST_ANNOTATION, Change, Key, essence, key_of
from .connection import Body


def net_changes(changes: Iterable[Change]) -> list[Change]:
    """One change for each object that ended up different."""
    ends: dict[Key, tuple[Body | None, Body | None]] = {}
    for change in changes:
        key = key_of(change.after or change.before or {})
        ends[key] = ends[key][0] if key in ends else change.before, change.after
    return [
        Change("changed" if before and after else "created" if after else "deleted", before, after)
        for before, after in ends.values()
        if (before and essence(before)) != (after and essence(after))
    ]


def differences(changes: Iterable[Change]) -> list[dict[str, str]]:
    result = []
    for change in changes:
        name = title(change.after or change.before or {})
        before, after = _views(change.before), _views(change.after)
        for view in before | after:
            if (texts := (before.get(view, ""), after.get(view, "")))[0] != texts[1]:
                header = name + view
                result.append({"before_header": header, "after_header": header, "before": texts[0], "after": texts[1]})
    return result


def _views(body: Body | None) -> dict[str, str]:
    if not body:
        return {}
    shown, views = essence(body), {}
    annotations = dict(shown["metadata"].pop("annotations", {}))
    for hidden in (DIGEST_ANNOTATION, "kubectl.kubernetes.io/last-applied-configuration"):
        annotations.pop(hidden, None)
    shown["metadata"] |= {"annotations": annotations} if annotations else {}
    if body["kind"] == "Secret":
        shown["data"] = dict.fromkeys(body.get("data") or {}, "(hidden)")
    elif "preview.vcl" in (body.get("data") or {}):
        published = publication.Publication.read(body)
        shown["data"] = published.configs[-1] if published.configs else {}
        views[": VCL, with sample endpoints"] = published.preview
    return {"": documents.dump_yaml([shown])} | views
