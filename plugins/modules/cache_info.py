"""The interface of shellac.varnish.cache_info. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: cache_info
short_description: Report the health of Varnish caches and of each pod
version_added: 0.1.0
author: The Shellac project
description:
  - Asks every pod for its VCL, hit ratio, storage, backends and pending invalidations, as C(shellac status) does.
  - A cache that is degraded or down does not fail the task. A O(name) that the namespace does not have does.
extends_documentation_fragment:
  - shellac.varnish.connection
  - shellac.varnish.info
options:
  name:
    description: One cache. Without it, all in the namespace.
    type: str
  all_namespaces:
    description: Look in every namespace.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Go on only if the cache is healthy
  shellac.varnish.cache_info:
    name: web
    namespace: shop
  register: found
  failed_when: found.caches[0].health != "healthy"
"""

RETURN = r"""
caches:
  description: One entry for each cache.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The cache's name.
      type: str
    namespace:
      description: Its namespace.
      type: str
    kind:
      description: VinylCache or VarnishCluster.
      type: str
    managed_by:
      description: V(operator) or V(playbook).
      type: str
    health:
      description: V(down) with no ready pod, V(degraded) with any problem, else V(healthy).
      type: str
    problems:
      description: What needs attention, in words.
      type: list
      elements: str
    pending_change:
      description: Which pods have yet to be replaced, in words. Empty if none.
      type: str
    hit_ratio:
      description: The share of visitors' requests in the last 5 minutes that reached no origin; null with no request.
      type: float
    requests:
      description: Those requests, counted by outcome.
      type: dict
    identity_headers:
      description:
        - The headers that say who a visitor is, each with the share of those requests that were passed for it.
        - Only those of 2% or more.
      type: dict
    recent_refusals:
      description: Why invalidations were refused in the last 15 minutes. They do not count against C(health).
      type: list
      elements: str
    spec:
      description:
        - The spec that it runs, after any rollback or C(kubectl scale). Under the operator, that of the resource.
        - V(null) if the cache has no recorded spec.
      type: dict
    replicas:
      description: How many pods there should be.
      type: int
    vcl_hash:
      description: The VCL that they should run.
      type: str
    earlier_vcl_hashes:
      description: What M(shellac.varnish.rollback) can go back to, the newest first.
      type: list
      elements: str
    taken_out:
      description: What M(shellac.varnish.backend) has taken out.
      type: list
      elements: str
    maintenance:
      description: Whether maintenance mode is on.
      type: bool
    failed_fetches:
      description: The last 5 minutes' failed fetches, by C(no_response), C(broken_off) and C(no_storage).
      type: dict
    recent_crashes:
      description: The pods whose varnishd crashed or was killed within the last hour, each with the cause.
      type: list
      elements: str
    forwarding:
      description: Each target of C(invalidation.forward), with its C(name), C(backlog), C(lag) and C(last_error).
      type: list
      elements: dict
    edits_not_deployed:
      description: With C(vcl.canary), the ConfigMaps whose last edit the pods do not run.
      type: list
      elements: str
    pods:
      description: Each pod. One whose agent does not answer has only the first three fields.
      type: list
      elements: dict
      contains:
        name:
          description: The pod's name.
          type: str
        state:
          description: V(ready), V(not ready) or V(terminating).
          type: str
        answers:
          description: Whether its agent answered.
          type: bool
        caching:
          description: False while it passes every request.
          type: bool
        vcl_hash:
          description: The VCL that it runs.
          type: str
        hits:
          description: Since Varnish started, with the lookups of other pods.
          type: int
        misses:
          description: Likewise.
          type: int
        hit_ratio:
          description: As for the whole cache, but of the requests that arrived at this pod.
          type: float
        objects:
          description: How many it holds.
          type: int
        storage:
          description: Each store's C(name), and C(used) and C(size) in bytes.
          type: list
          elements: dict
        backends:
          description: Each backend's C(name), C(ready), C(total), C(problem) and C(endpoints).
          type: list
          elements: dict
        pending_invalidations:
          description: Those that wait for other pods.
          type: int
        refused_invalidations:
          description: How many the agent has refused since it started.
          type: int
        last_refusal:
          description: The cause of the last of them.
          type: str
"""
