"""The interface of shellac.varnish.invalidate. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: invalidate
short_description: Invalidate URLs, tags or everything on every pod of a cache
version_added: 0.1.0
author: The Shellac project
description:
  - When the task succeeds, no pod serves the old objects. It fails where that cannot be promised, and is safe to
    repeat.
  - The cache's token stands in for C(allowedSources), and the rate limits do not apply.
  - With only empty lists, the task changes nothing and succeeds.
extends_documentation_fragment:
  - shellac.varnish.connection
  - shellac.varnish.running_cache
attributes:
  check_mode:
    description: Checks the URLs, tags and bans and finds the cache, but sends nothing.
    support: full
  diff_mode:
    description: There is nothing to compare.
    support: none
options:
  urls:
    description: A URL or a list of them. A bare path stands for C(invalidation.hosts), or else for any host.
    type: raw
  sources:
    description:
      - A list of one URL a line, or a sitemap, or several of them. Each is a file or an http URL, and may be
        compressed with gzip.
      - The sitemaps of a sitemap index are fetched too, from the controller.
    type: raw
  all_queries:
    description: Purge each of O(urls) and O(sources) with any query, and with none.
    type: bool
    default: false
  prefixes:
    description:
      - The start of a URL or a list of them, such as V(https://www.example.com/assets/). Every URL that starts so goes.
      - A prefix is a ban, so Varnish cannot count its objects, and it cannot be soft.
    type: raw
  tags:
    description: A tag or a list of them, from the header C(xkey) or from that of a profile.
    type: raw
  backends:
    description: A backend's name or a list of them. Every page that it made goes.
    type: raw
  bans:
    description: A ban expression or a list of them.
    type: raw
  all:
    description: Empty the cache.
    type: bool
    default: false
  soft:
    description: Let URLs, tags or everything expire, so that they are served in grace while they are fetched again.
    type: bool
    default: false
  wait:
    description: Wait until each target of C(invalidation.forward) has it too, and fail if one does not.
    type: bool
    default: true
  wait_timeout:
    description: How many seconds to wait for that. The pods go on trying afterwards.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Drop what a release has changed
  shellac.varnish.invalidate:
    name: web
    namespace: shop
    urls: [https://www.example.com/, /news]
    tags: [product-7]
    prefixes: /static/
    bans: obj.status == 404
"""

RETURN = r"""
msg:
  description: What was found or done, in words.
  returned: always
  type: str
pods:
  description: The result for each pod.
  returned: unless refused or in check mode
  type: list
  elements: dict
  contains:
    name:
      description: The pod's name.
      type: str
    ok:
      description: Whether it is sure not to serve the old objects.
      type: bool
    note:
      description: Why not; or that the pod did not answer, and passes to the origin until it has caught up.
      type: str
targets:
  description: Like RV(pods), for each target of C(invalidation.forward).
  returned: if there are any, with O(wait)
  type: list
  elements: dict
removed:
  description: How many objects were removed or expired, over all pods, copies included.
  returned: where Varnish can tell, which it cannot for a ban, a prefix, or O(all) without O(soft)
  type: int
notes:
  description: What else there is to know, such as that a ban removes more than was asked for.
  returned: unless refused or in check mode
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
