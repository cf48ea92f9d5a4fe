"""The interface of shellac.varnish.website. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: website
short_description: Serve Websites
version_added: 0.1.0
author: The Shellac project
description:
  - Gives each Website an nginx Deployment, a ConfigMap, a Service and an Ingress. Once the new page is served, it
    purges the Website's cache.
  - For a person it needs no CRD, and returns the caches for M(shellac.varnish.cache) to deploy.
  - For the operator it makes each cache a VinylCache, writes each Website's status, and does not wait.
extends_documentation_fragment:
  - shellac.varnish.connection
attributes:
  check_mode:
    description: Reports what would change, and purges nothing.
    support: full
  diff_mode:
    description: Shows the objects that change.
    support: full
options:
  manifest:
    description: A file or a folder with Websites, and optionally their Themes and Namespaces.
    type: path
    required: true
  operator_run:
    description: The file in which the operator describes the run. Only the operator sets this.
    type: path
  wait_timeout:
    description: How many seconds to wait until every page is served.
    type: int
    default: 600
  nginx_image:
    description: An image with nginx on its PATH.
    type: str
    default: docker.io/library/nginx:stable
  ingress_host:
    description: The host of every Ingress. Empty means any.
    type: str
    default: ""
  ingress_class:
    description: The class of every Ingress. Empty means the cluster's default.
    type: str
    default: ""
  platform_assigns_ids:
    description: Leave the user ID of the pods to the platform, as OpenShift requires.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Serve the Websites of a file under one host name
  shellac.varnish.website:
    manifest: bakery.yaml
    ingress_host: sites.example.com
"""

RETURN = r"""
changes:
  description: One line for each object that was created or changed.
  type: list
  elements: str
  returned: success, without O(operator_run)
  sample: [created Deployment project-bakery/bakery]
caches:
  description: The VinylCache of each Website whose cache is enabled.
  type: list
  elements: dict
  returned: success, without O(operator_run)
removed_caches:
  description: The VinylCache of each Website whose cache this run has disabled, to be removed.
  type: list
  elements: dict
  returned: success, without O(operator_run)
"""
