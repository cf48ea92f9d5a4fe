"""The interface of shellac.varnish.operator. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: operator
short_description: Install, upgrade or remove Shellac's operator
version_added: 0.1.0
author: The Shellac project
description:
  - Renders the collection's Helm chart with C(helm template), applies what differs, and deletes what the values no
    longer call for. It makes no Helm release, and leaves an operator that Helm installed alone.
  - The operator goes in O(namespace), which defaults to C(shellac-system) here, and is created if it is missing.
  - Removal keeps the namespace and the CRDs, so every cache goes on serving.
extends_documentation_fragment:
  - shellac.varnish.connection
requirements:
  - helm, on the controller
attributes:
  check_mode:
    description: Reports what would change.
    support: full
  diff_mode:
    description: Shows the objects that change.
    support: full
options:
  image:
    description:
      - Shellac's image, as a name or as a mapping with C(registry), C(repository), C(tag) and C(digest).
      - Defaults to C(image) in O(chart_values), and then to E(SHELLAC_IMAGE).
    type: raw
  chart_values:
    description:
      - The chart's values.
      - C(varnishImage) defaults to E(SHELLAC_VARNISH_IMAGE), and C(website.nginxImage) to E(SHELLAC_NGINX_IMAGE).
    type: dict
    default: {}
  state:
    description: Whether the operator should be installed.
    type: str
    choices: [present, absent]
    default: present
  replace_crds:
    description: Replace a CRD of the same name that another operator installed. Stop that operator first.
    type: bool
    default: false
  wait:
    description: Wait until every replica is ready, or has stopped.
    type: bool
    default: true
  wait_timeout:
    description: How many seconds to wait.
    type: int
    default: 300
"""

EXAMPLES = r"""
- name: Run three replicas for two namespaces
  shellac.varnish.operator:
    image: registry.example.com/shellac:0.2.0
    chart_values:
      replicas: 3
      watchNamespaces: [shop, blog]
"""

RETURN = r"""
changes:
  description: One line for each object that was created, changed or deleted.
  type: list
  elements: str
  returned: success
  sample: [created Deployment shellac-system/shellac-operator]
"""
