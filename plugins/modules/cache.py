"""The interface of shellac.varnish.cache. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: cache
short_description: Deploy, change or remove Varnish caches on Kubernetes
version_added: 0.1.0
author: The Shellac project
description:
  - Makes the objects of each VinylCache or VarnishCluster, with no CRD and no operator, and waits until it serves.
  - A new VCL is compiled by one running pod first. If that fails, nothing changes, and the task names the field and
    the line.
  - Objects that a spec no longer calls for are deleted. An object that belongs to someone else is never changed.
  - If any spec is invalid, none is applied. After that, one cache's failure does not stop the others.
  - Give exactly one of O(manifest), O(definitions) and O(name). An empty list of definitions changes nothing.
extends_documentation_fragment:
  - shellac.varnish.connection
attributes:
  check_mode:
    description: Reports what would change. A running pod compiles the new VCL without using it.
    support: full
  diff_mode:
    description: Shows the objects and the VCL that change, and never a Secret's data.
    support: full
options:
  manifest:
    description:
      - A YAML or JSON file, a folder of them, or a list of such paths.
      - A ConfigMap in them that a cache's C(vcl) names is applied with it, and never removed.
      - Other objects are skipped.
      - A relative path is tried from the current directory, and then from the playbook or role.
      - The content is data. Ansible does not template it.
    type: raw
  definitions:
    description: Whole resources, each with C(apiVersion), C(kind), C(metadata) and C(spec).
    type: list
    elements: dict
  name:
    description: The name of one VinylCache.
    type: str
  spec:
    description: The spec that goes with O(name). C(shellac schema --format markdown) lists its fields.
    type: dict
  state:
    description:
      - Whether the caches should exist.
      - V(patched) merges O(spec) into the spec of the running cache O(name). Mappings merge, a list or a value
        replaces, and V(null) removes a field. It refuses a cache that the operator owns.
    type: str
    choices: [present, patched, absent]
    default: present
  step:
    description:
      - Take one step of a deploy, as the role C(deploy) does. Without it the task takes them all.
      - V(validate) needs no cluster. V(try_vcl) has a running pod compile a new VCL without using it. V(apply) does not
        wait. V(wait) fails for a spec that has not been applied.
    type: str
    choices: [validate, try_vcl, apply, wait]
  previous_step:
    description: RV(caches) of the step before. A cache that failed there is left out, and a VCL is not tried twice.
    type: list
    elements: dict
    default: []
  keep_going:
    description: Fail only if every cache fails. A later step that gets O(previous_step) reports the others.
    type: bool
    default: false
  agent_image:
    description:
      - Shellac's image, for specs with no C(agent.image). Defaults to E(SHELLAC_AGENT_IMAGE).
      - With neither, a cache gets E(SHELLAC_IMAGE) whenever that changes, and otherwise keeps the image that it has.
      - An image of another version of Shellac is refused.
    type: str
  varnish_image:
    description:
      - The image for specs with no C(image). Defaults to E(SHELLAC_VARNISH_IMAGE).
      - With neither, a cache keeps the image that it has, and a new cache gets C(docker.io/library/varnish:9.0).
    type: str
  wait:
    description:
      - Wait until every pod runs the wanted VCL, or until the pods are gone.
      - Without it one step is taken. A canary or a staged rollout then goes on at the next run.
    type: bool
    default: true
  wait_timeout:
    description: How many seconds to wait.
    type: int
    default: 600
  delete_claims:
    description: With O(state=absent), also delete the claims that were made from C(volumeClaimTemplates).
    type: bool
    default: false
  operator_run:
    description: Set by the operator alone. The manifests are then live resources, whose status is written.
    type: path
"""

EXAMPLES = r"""
- name: Deploy every cache in a folder
  shellac.varnish.cache:
    manifest: caches/
    context: production

- name: Deploy a cache from variables
  shellac.varnish.cache:
    name: web
    namespace: shop
    spec:
      replicas: 3
      cluster: {enabled: true}
      backends:
        - name: app
          serviceRef: {name: storefront}

- name: Change one field of a running cache
  shellac.varnish.cache:
    name: web
    namespace: shop
    state: patched
    spec:
      logging: {level: debug}

- name: Remove a cache and its volume claims
  shellac.varnish.cache:
    name: web
    namespace: shop
    state: absent
    delete_claims: true
"""

RETURN = r"""
caches:
  description: One entry for each cache.
  returned: unless the input is refused
  type: list
  elements: dict
  contains:
    kind:
      description: VinylCache or VarnishCluster.
      type: str
    name:
      description: The cache's name.
      type: str
    namespace:
      description: Its namespace.
      type: str
    changes:
      description: What was done to which object.
      type: list
      elements: str
      sample: [changed ConfigMap shop/web-vcl]
    ready:
      description: Whether every pod was seen to run the wanted VCL. False when the task did not wait.
      type: bool
    failed:
      description: Whether this cache failed.
      type: bool
    message:
      description: The cause of the failure, or what else needs attention.
      type: str
    vcl_hash:
      description: Identifies the configuration that the pods run. Empty when the task did not wait.
      type: str
    progress:
      description: For O(previous_step) alone. Its content may change.
      type: dict
"""
