"""The interface of shellac.varnish.url_info. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: url_info
short_description: Say why a URL is stale or not cached
version_added: 0.1.0
author: The Shellac project
description:
  - Runs the request through the VCL of every pod and stops short of a fetch, as C(shellac explain) does.
extends_documentation_fragment:
  - shellac.varnish.connection
  - shellac.varnish.running_cache
  - shellac.varnish.info
options:
  url:
    description: The URL as a browser has it, with scheme and host.
    type: str
    required: true
  headers:
    description: Headers of the request, such as C(Cookie).
    type: dict
    default: {}
  ask_origin:
    description: Send the origin one request, to see its headers. A request that the VCL passes is never sent.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Make sure that a session is never served from the cache
  shellac.varnish.url_info:
    url: https://www.example.com/
    headers: {Cookie: session=1}
  register: page
  failed_when: page.verdict != "uncacheable"
"""

RETURN = r"""
msg:
  description: What was found or done, in words.
  returned: always
  type: str
verdict:
  description: V(fresh), V(stale) (in grace), V(absent), V(uncacheable), or V(answered) by the VCL itself.
  returned: unless the task is refused
  type: str
summary:
  description: The verdict in a sentence.
  returned: unless the task is refused
  type: str
reasons:
  description: The rule or header that decided, and the last invalidations.
  returned: unless the task is refused
  type: list
  elements: str
stored_as:
  description: The host and the URL after the rules and snippets.
  returned: unless the task is refused
  type: str
backend:
  description: Where a fetch would go.
  returned: unless the task is refused
  type: str
owner:
  description: The pod that owns the URL; null without C(cluster.enabled).
  returned: unless the task is refused
  type: str
rules:
  description: The rules that matched the request.
  returned: unless the task is refused
  type: list
  elements: dict
origin:
  description: The origin's C(status) and caching C(headers); null if it was not asked.
  returned: unless the task is refused
  type: dict
pods:
  description:
    - Each pod's C(name), C(outcome) and C(object), which has C(status), C(age), C(ttl), C(grace), C(keep), C(storage)
      and C(tags).
  returned: unless the task is refused
  type: list
  elements: dict
"""
