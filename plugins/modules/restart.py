"""The interface of shellac.varnish.restart. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: restart
short_description: Replace the pods of a cache one at a time
version_added: 0.1.0
author: The Shellac project
description:
  - Evicts a pod, which drains, and waits until its successor serves before it takes the next. Pods that are not ready
    go first.
  - It stops at a pod that does not come back. It needs permission to create C(pods/eviction).
extends_documentation_fragment:
  - shellac.varnish.connection
  - shellac.varnish.running_cache
attributes:
  check_mode:
    description: Lists the pods in their order.
    support: full
  diff_mode:
    description: There is nothing to compare.
    support: none
options:
  pods:
    description: The names of the pods. Without them, all.
    type: list
    elements: str
    default: []
  force:
    description: Also restart the only pod of a cache, or one while others are not ready. Requests may then fail.
    type: bool
    default: false
  wait_timeout:
    description: How many seconds to wait for each pod.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Restart every pod
  shellac.varnish.restart:
    name: web
    namespace: shop
"""

RETURN = r"""
msg:
  description: What was found or done, in words.
  returned: always
  type: str
restarted:
  description: The pods that were replaced and serve again, in order.
  returned: unless the task is refused
  type: list
  elements: str
persistence:
  description: What will undo this, in words.
  returned: unless the task is refused
  type: str
git_will_undo:
  description: Whether the operator will undo this from what is in Git.
  returned: unless the task is refused
  type: bool
"""
