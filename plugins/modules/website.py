"""The interface of shellac.varnish.website. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: website
short_description: Reconcile Websites, for the operator
version_added: 0.1.0
author: The Shellac project
description:
  - Gives each Website an nginx Deployment, a ConfigMap, a Service, an Ingress and, if it asks for one, a VinylCache.
  - Writes each Website's status, and reports to the operator that started the run.
extends_documentation_fragment:
  - shellac.varnish.connection
attributes:
  check_mode:
    description: The operator never runs in check mode.
    support: none
  diff_mode:
    description: The operator shows no diff.
    support: none
options:
  manifest:
    description: The folder in which the operator has put the Websites.
    type: path
    required: true
  operator_run:
    description: The file in which the operator describes the run.
    type: path
    required: true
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
- name: Reconcile the Websites that the operator has handed over
  shellac.varnish.website:
    manifest: "{{ manifest }}"
    operator_run: "{{ operator_run }}"
"""

RETURN = r"""#"""
