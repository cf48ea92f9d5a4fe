"""The interface of shellac.varnish.support_bundle. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: support_bundle
short_description: Collect what is needed to diagnose a cache, without secrets
version_added: 0.1.0
author: The Shellac project
description:
  - Writes an archive with the status, the objects, the Events, and each pod's logs, counters, parameters and VCL.
  - It holds no Secret and no request log. Annotations, the values of variables and the commands of your own
    containers are left out. A password that is written into a snippet is not recognised.
extends_documentation_fragment:
  - shellac.varnish.connection
  - shellac.varnish.running_cache
attributes:
  check_mode:
    description: Names the file, and does not write it.
    support: full
  diff_mode:
    description: There is nothing to compare.
    support: none
options:
  dest:
    description: A file or a folder on the controller. Defaults to the current directory.
    type: path
"""

EXAMPLES = r"""
- name: Keep the evidence before a restart
  shellac.varnish.support_bundle:
    name: web
    namespace: shop
    dest: incident.tar.gz
"""

RETURN = r"""
msg:
  description: What was found or done, in words.
  returned: always
  type: str
path:
  description: The archive.
  returned: unless the task is refused
  type: str
files:
  description: What it holds.
  returned: unless refused or in check mode
  type: list
  elements: str
missing:
  description: The parts that could not be had, each with the cause.
  returned: unless refused or in check mode
  type: list
  elements: str
"""
