"""The filter shellac.varnish.objects."""

from typing import Any

from ..plugin_utils._shellac.ansible import filters

DOCUMENTATION = r"""
name: objects
short_description: The Kubernetes objects of a cache
version_added: 0.1.0
author: The Shellac project
description:
  - Gives what C(shellac render) prints. It needs no cluster, and fails for a resource that is not valid.
  - The objects are for review and for policy checks. The Secret has no token, so deploy with the role.
extends_documentation_fragment:
  - shellac.varnish.resource
options:
  agent_image:
    description: The agent's image, if the spec names none.
    type: str
    default: AGENT-IMAGE-NOT-SET
  varnish_image:
    description: The Varnish image, if the spec names none. By default Shellac's choice for new caches.
    type: str
"""

EXAMPLES = r"""
- name: Check that nothing is exposed outside the cluster
  ansible.builtin.assert:
    that: services | rejectattr('spec.type', '==', 'ClusterIP') == []
  vars:
    objects: "{{ lookup('ansible.builtin.file', 'cache.yaml') | shellac.varnish.objects }}"
    services: "{{ objects | selectattr('kind', '==', 'Service') }}"
"""

RETURN = r"""
_value:
  description: The objects, in the order in which they are applied.
  type: list
  elements: dict
"""


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"objects": filters.objects}
