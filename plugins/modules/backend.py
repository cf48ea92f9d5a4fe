"""The interface of shellac.varnish.backend. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: backend
short_description: Take a backend out of service, or put it back
version_added: 0.1.0
author: The Shellac project
description:
  - Every pod of the cache stops sending it new requests. The task returns once they all have.
  - Neither a deploy nor the operator puts it back.
extends_documentation_fragment:
  - shellac.varnish.connection
  - shellac.varnish.running_cache
attributes:
  check_mode:
    description: Checks the name, and changes nothing.
    support: full
  diff_mode:
    description: Shows the list of what is out.
    support: full
options:
  backend:
    description:
      - A name from C(spec.backends), or C(BACKEND/POD) for one of its endpoints.
      - Putting a backend back also puts back its endpoints.
    type: str
    required: true
  state:
    description: Whether it gets requests.
    type: str
    choices: [out, in]
    required: true
  force:
    description: Take it out even if nothing would take its requests.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Keep requests away from one pod of the application
  shellac.varnish.backend:
    name: web
    namespace: shop
    backend: app/storefront-0
    state: out
"""

RETURN = r"""
msg:
  description: What was found or done, in words.
  returned: always
  type: str
taken_out:
  description: All that is out now.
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
