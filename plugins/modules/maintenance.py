"""The interface of shellac.varnish.maintenance. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: maintenance
short_description: Stop all traffic to a cache's origin, or let it through again
version_added: 0.2.0
author: The Shellac project
description:
  - While the mode is on, pods serve what they have cached, and the maintenance page for everything else.
  - Clients in C(spec.maintenance.allowedSources) still reach the origin.
  - The task returns once every pod has the mode. Neither a deploy, the operator nor a restart changes it.
extends_documentation_fragment:
  - shellac.varnish.connection
  - shellac.varnish.running_cache
attributes:
  check_mode:
    description: Changes nothing.
    support: full
  diff_mode:
    description: Shows the mode.
    support: full
options:
  state:
    description: V(on) or V(off), with or without quotes, or any other boolean.
    type: bool
    required: true
    aliases: [enabled]
"""

EXAMPLES = r"""
- name: Migrate the database behind the maintenance page
  block:
    - name: Keep visitors away from the origin
      shellac.varnish.maintenance:
        namespace: shop
        state: "on"

    - name: Migrate
      ansible.builtin.command: ./migrate
      changed_when: true
  always:
    - name: Let visitors through again
      shellac.varnish.maintenance:
        namespace: shop
        state: "off"
"""

RETURN = r"""
msg:
  description: What was found or done, in words.
  returned: always
  type: str
maintenance:
  description: Whether the mode is on now.
  returned: unless the task is refused
  type: bool
persistence:
  description: What will undo this, in words.
  returned: unless the task is refused
  type: str
git_will_undo:
  description: Whether the operator will undo this from what is in Git.
  returned: unless the task is refused
  type: bool
"""
