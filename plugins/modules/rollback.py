"""The interface of shellac.varnish.rollback. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: rollback
short_description: Go back to an earlier VCL
version_added: 0.1.0
author: The Shellac project
description:
  - Goes back to one of the last five configurations, with its rules, snippets and backends. No pod restarts, and what
    is cached stays. One pod compiles it first.
  - With C(vcl.configMap), the files in that ConfigMap are put back too, unless the cache has a canary.
  - The next deploy undoes it. Under the operator it is refused unless the resource is paused.
extends_documentation_fragment:
  - shellac.varnish.connection
  - shellac.varnish.running_cache
attributes:
  check_mode:
    description: A running pod compiles the VCL without using it.
    support: full
  diff_mode:
    description: Shows the configuration and the VCL that change.
    support: full
options:
  to:
    description:
      - The hash of the VCL, or its beginning, from M(shellac.varnish.cache_info). With it the task is idempotent.
      - Without it the task goes to the VCL before this one, so a second run goes forward again.
    type: str
  pause:
    description: Under the operator, set C(spec.paused), so that the rollback holds until that is false again.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Go back one step
  shellac.varnish.rollback:
    name: web
    namespace: shop
"""

RETURN = r"""
msg:
  description: What was found or done, in words.
  returned: always
  type: str
vcl_hash:
  description: The VCL that was gone back to.
  returned: unless the task is refused
  type: str
persistence:
  description: What will undo this, in words.
  returned: unless the task is refused
  type: str
git_will_undo:
  description: Whether the operator will undo this from what is in Git.
  returned: unless the task is refused
  type: bool
"""
