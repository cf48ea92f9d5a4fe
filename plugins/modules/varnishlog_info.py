"""The interface of shellac.varnish.varnishlog_info. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: varnishlog_info
short_description: Collect varnishlog from all pods of a cache
version_added: 0.1.0
author: The Shellac project
description:
  - Runs C(varnishlog -g request) in every ready pod, which needs permission for C(pods/exec).
  - The agent's own instructions are left out. The values of cookies and of C(Authorization) are masked.
extends_documentation_fragment:
  - shellac.varnish.connection
  - shellac.varnish.running_cache
  - shellac.varnish.info
options:
  query:
    description: A query as in vsl-query(7). It sees a request together with its fetches.
    type: str
  records:
    description: Keep only the records with these tags, such as C(ReqURL).
    type: list
    elements: str
    default: []
  recent:
    description: Read what the logs still hold, instead of waiting for new requests.
    type: bool
    default: false
  seconds:
    description: End after this time.
    type: float
    default: 10
  limit:
    description: End after this many requests.
    type: int
    default: 100
"""

EXAMPLES = r"""
- name: Find the last failed fetches
  shellac.varnish.varnishlog_info:
    name: web
    namespace: shop
    query: FetchError
    recent: true
"""

RETURN = r"""
msg:
  description: What was found or done, in words.
  returned: always
  type: str
requests:
  description: Each request's C(pod), and its C(log) as text.
  returned: unless the task is refused
  type: list
  elements: dict
"""
