"""The interface of shellac.varnish.warm. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: warm
short_description: Fill a cache from a sitemap or a list of URLs
version_added: 0.1.0
author: The Shellac project
description:
  - The pods request each URL as a client would. With C(cluster.enabled) one pod does, else each of them.
  - Progress is printed every two seconds. The task fails if any URL gets no answer, or a status of 400 or more.
extends_documentation_fragment:
  - shellac.varnish.connection
  - shellac.varnish.running_cache
attributes:
  check_mode:
    description: Reads the sources and counts the URLs, but requests none.
    support: full
  diff_mode:
    description: There is nothing to compare.
    support: none
options:
  urls:
    description: A URL or a list of them.
    type: raw
  sources:
    description:
      - A list of one URL a line, or a sitemap, or several of them. Each is a file or an http URL, and may be
        compressed with gzip.
      - The sitemaps of a sitemap index are fetched too, from the controller.
    type: raw
  site:
    description: The scheme and host for bare paths, such as C(https://www.example.com).
    type: str
  headers:
    description: Request headers, such as the C(Accept-Language) of your visitors' browsers.
    type: dict
  rate:
    description: The most requests a second, over all pods.
    type: float
    default: 10
"""

EXAMPLES = r"""
- name: Warm the pages of a sitemap
  shellac.varnish.warm:
    name: web
    namespace: shop
    sources: https://www.example.com/sitemap.xml
    rate: 20
"""

RETURN = r"""
msg:
  description: What was found or done, in words.
  returned: always
  type: str
total:
  description: How many different URLs there are.
  returned: unless the task is refused
  type: int
statuses:
  description: How many URLs got each status; 0 is no answer.
  returned: unless refused or in check mode
  type: dict
failures:
  description: The first hundred that failed, each with C(url) and C(status).
  returned: unless refused or in check mode
  type: list
  elements: dict
persistence:
  description: What will undo this, in words.
  returned: unless the task is refused
  type: str
git_will_undo:
  description: Whether the operator will undo this from what is in Git.
  returned: unless the task is refused
  type: bool
"""
