"""The filter shellac.varnish.validate."""

from typing import Any

from ..plugin_utils._shellac.ansible import filters

DOCUMENTATION = r"""
name: validate
short_description: The problems of a cache
version_added: 0.1.0
author: The Shellac project
description:
  - Gives what C(shellac validate --no-compile) reports. It needs no cluster, and does not fail for bad input.
  - The VCL is rendered, but no Varnish compiles it.
extends_documentation_fragment:
  - shellac.varnish.resource
options:
  strict:
    description: Count warnings as problems too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Stop at a problem or a warning
  ansible.builtin.assert:
    that: problems == []
    fail_msg: "{{ problems | map(attribute='message') }}"
  vars:
    problems: "{{ lookup('ansible.builtin.file', 'cache.yaml') | shellac.varnish.validate(strict=true) }}"
"""

RETURN = r"""
_value:
  description: The problems. The list is empty for a valid resource.
  type: list
  elements: dict
  contains:
    severity:
      description: V(error) or V(warning).
      type: str
    field:
      description: The field, such as C(spec.backends[0].name).
      type: str
    cause:
      description: What is wrong with it.
      type: str
    line:
      description: Its line if the input was text, and else 0.
      type: int
    message:
      description: All of that in one line.
      type: str
"""


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"validate": filters.validate}
