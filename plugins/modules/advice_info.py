"""The interface of shellac.varnish.advice_info. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: advice_info
short_description: Say why requests reach the origin, and what to change
version_added: 0.2.0
author: The Shellac project
description:
  - Watches all pods for a while and ranks what the origin's time went to, as C(shellac advise) does.
  - It applies nothing, and returns no cookie's or query parameter's value.
extends_documentation_fragment:
  - shellac.varnish.connection
  - shellac.varnish.running_cache
  - shellac.varnish.info
options:
  duration:
    description: How long to watch, from V(1s) to V(1h).
    type: str
    default: 1m
"""

EXAMPLES = r"""
- name: Watch the cache
  shellac.varnish.advice_info:
    duration: 5m
  register: advice

- name: Show what to add to its spec
  ansible.builtin.debug:
    var: advice.spec
"""

RETURN = r"""
msg:
  description: The causes that were found, in words.
  returned: always
  type: str
findings:
  description:
    - The costliest cause first. Each has C(cause), C(subject), C(title), its C(share) of the origin's time,
      C(fetches), C(examples), the C(likely_gain) in hit ratio, what it C(also_needs) for that, and a C(caution).
    - Where there is a remedy, C(spec) has the change and C(cache_test) a test of it. C(safe) says whether it is sure
      to leave every page as it is.
  returned: unless the task is refused
  type: list
  elements: dict
spec:
  description: The safe changes, to add to the cache's spec; null if there is none.
  returned: unless the task is refused
  type: dict
block:
  description: All changes as YAML. Those that are not safe are commented out.
  returned: unless the task is refused
  type: str
cache_test:
  description: A CacheTest for the safe changes, or null.
  returned: unless the task is refused
  type: dict
hit_ratio:
  description: While the pods were watched; null with no request.
  returned: unless the task is refused
  type: float
likely_hit_ratio:
  description: What it would have been with all the changes.
  returned: unless the task is refused
  type: float
costliest_urls:
  description: Each has C(url), C(share), C(fetches) and C(mean_seconds).
  returned: unless the task is refused
  type: list
  elements: dict
costliest_kinds:
  description: Likewise, for URLs that start alike and have the same parameters.
  returned: unless the task is refused
  type: list
  elements: dict
duration:
  description: The seconds that were watched.
  returned: unless the task is refused
  type: float
requests:
  description: Visitors' requests in that time.
  returned: unless the task is refused
  type: int
fetches:
  description: Fetches from origins in that time.
  returned: unless the task is refused
  type: int
origin_seconds:
  description: The time that those took until their headers.
  returned: unless the task is refused
  type: float
first_fetches_share:
  description: The share of that time that went to pages that were merely not in the cache yet.
  returned: unless the task is refused
  type: float
recorded:
  description: How many of the fetches the advice is based on.
  returned: unless the task is refused
  type: int
sampled:
  description: Whether those are only a sample.
  returned: unless the task is refused
  type: bool
unwatched_pods:
  description: The pods that did not answer.
  returned: unless the task is refused
  type: list
  elements: str
"""
