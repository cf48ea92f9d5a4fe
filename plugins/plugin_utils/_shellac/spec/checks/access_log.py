"""The format of the access log. varnishncsa would end at once for one that it cannot read, and so would the pod."""

import json
import re
from typing import Any

from ...contracts.access_log import is_json
from ..schema.types import Findings

_TAGS = """
(?:Req|Resp|Bereq|Beresp|Obj)(?:Method|URL|Protocol|Status|Reason|Header|Unset) Req(?:Start|Acct)
(?:Pipe|Bereq|Vfp|Vdp)Acct VCL_(?:acl|call|trace|return|Log|Error|use) Hit(?:Pass|Miss)? Sess(?:Open|Close|Error)
Backend(?:Open|Close) (?:Bogo|Lost)Header Begin End Link Timestamp TTL Hash Storage Length Filters Gzip Proxy Debug
Error Notice FetchError Fetch_Body HttpGarbage ESI_xmlerror
"""
_NUMBER = r"[bDIOsT]|\{[mu]?s\}T|\{[mu]?sec\}t|\{(?:Varnish|Vinyl):(?:time_firstbyte|vxid)\}x"
_TEXT = (
    r"[HhlmqrtUu]|\{[^}]*\}[iot]|\{(?:Varnish|Vinyl):(?:hitmiss|handling|side|default_format)\}x|\{VCL_Log:[^}]*\}x"
    rf"|\{{VSL:(?i:{'|'.join(_TAGS.split())})(?::[^}}\[]*)?\}}x"
)
_FIELD = rf"\{{VSL:(?i:{'|'.join(_TAGS.split())})(?::[^}}\[]*)?\[[1-9][0-9]?\]\}}x"  # It may be a number or text.
_SPECIFIER = re.compile(rf"%(?:(?P<number>{_NUMBER}|{_FIELD})|{_TEXT}|(?P<unknown>(?:\{{[^}}]*\}})?.?))")


def check_access_log(spec: dict[str, Any], findings: Findings) -> None:
    field, given = "spec.logging.accessLog.format", spec["logging"]["accessLog"].get("format")
    if not given or given == "json":
        return
    specifiers = list(_SPECIFIER.finditer(given))
    if unknown := [each[0] for each in specifiers if each["unknown"] is not None]:
        findings.refuse(field, f"varnishncsa does not know {unknown[0]}")
    elif not specifiers:
        findings.refuse(field, "has no field such as %s, so all lines would be the same; write json, or a format")
    elif is_json(given):
        try:
            json.loads(_SPECIFIER.sub(lambda found: "0" if found["number"] else "a", given).replace('\\"', '"'))
        except ValueError as error:
            findings.refuse(field, f"would not be JSON; put each field that is text in quotes ({error.args[0]:.50})")
