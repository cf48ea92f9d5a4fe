"""The filter shellac.varnish.convert."""

from typing import Any

from ..plugin_utils._shellac.ansible import filters

DOCUMENTATION = r"""
name: convert
short_description: Another Varnish project's configuration as a VinylCache
version_added: 0.1.0
author: The Shellac project
description:
  - Gives what C(shellac convert) prints. It needs no cluster, and fails for input that it does not know.
options:
  _input:
    description:
      - A VarnishCluster, the Helm values of kube-httpcache, or a Deployment of k8s-httpcache, as a mapping or as text.
      - To give its ConfigMaps too, pass a list, or text with several documents.
    type: raw
    required: true
  name:
    description: The cache's name. By default the old name and C(-shellac).
    type: str
  namespace:
    description: The cache's namespace. By default the input's.
    type: str
"""

EXAMPLES = r"""
- name: Write the values of a kube-httpcache release as a manifest
  ansible.builtin.copy:
    content: "{{ conversion.resource | to_nice_yaml }}"
    dest: converted.yaml
    mode: "0644"
  vars:
    conversion: "{{ lookup('ansible.builtin.file', 'values.yaml') | shellac.varnish.convert(name='shop') }}"
"""

RETURN = r"""
_value:
  description: The conversion.
  type: dict
  contains:
    resource:
      description: The VinylCache.
      type: dict
    objects:
      description: The ConfigMaps that it needs and then the VinylCache, for C(shellac_definitions).
      type: list
      elements: dict
    notes:
      description: What was not carried over as it was, in the form of P(shellac.varnish.validate#filter).
      type: list
      elements: dict
    problems:
      description: What has to be changed by hand before the VinylCache is accepted, in the same form.
      type: list
      elements: dict
"""


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"convert": filters.convert}
