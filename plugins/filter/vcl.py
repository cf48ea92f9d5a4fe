"""The filter shellac.varnish.vcl."""

from typing import Any

from ..plugin_utils._shellac.ansible import filters

DOCUMENTATION = r"""
name: vcl
short_description: The VCL of a cache
version_added: 0.1.0
author: The Shellac project
description:
  - Gives what C(shellac render --vcl) prints. It needs no cluster, and fails for a resource that is not valid.
  - The endpoints are samples, since only the agents know the real ones. A template's values are placeholders.
extends_documentation_fragment:
  - shellac.varnish.resource
"""

EXAMPLES = r"""
- name: Keep the VCL for a review
  ansible.builtin.copy:
    content: "{{ lookup('ansible.builtin.file', 'cache.yaml') | shellac.varnish.vcl }}"
    dest: cache.vcl
    mode: "0644"
"""

RETURN = r"""
_value:
  description: The VCL.
  type: str
"""


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"vcl": filters.vcl}
