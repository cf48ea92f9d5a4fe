---
argument_specs:
  main:
    short_description: Change a running cache's pods and their number
    description:
      - Merges the variables that are set into the spec, with M(shellac.varnish.cache) and C(state=patched).
      - A change of the pods replaces them one at a time.
    options:
      shellac_replicas:
        description: The number of pods. Goes into C(spec.replicas).
        type: int
      shellac_varnish_image:
        description: The Varnish image. Goes into C(spec.image).
        type: str
      shellac_resources:
        description: Requests and limits of the Varnish container. Goes into C(spec.resources).
        type: dict
      shellac_storage:
        description: The storages, which replace the present ones. Goes into C(spec.storage).
        type: list
        elements: dict
      shellac_volume_claim_templates:
        description: The claim templates, which replace the present ones. Goes into C(spec.volumeClaimTemplates).
        type: list
        elements: dict
      shellac_varnish_parameters:
        description: Parameters of varnishd. Goes into C(spec.varnishParameters).
        type: dict
      shellac_pod:
        description: Labels, scheduling, volumes and the like. Goes into C(spec.pod).
        type: dict
      shellac_autoscaling:
        description: The autoscaler. Goes into C(spec.autoscaling).
        type: dict
      shellac_update_strategy:
        description: How pods are replaced. Goes into C(spec.updateStrategy).
        type: dict
      shellac_name:
        description: The cache. Without it, the only one in the namespace.
        type: str
      shellac_namespace:
        description: Its namespace. Defaults to that of the context.
        type: str
      shellac_kubeconfig:
        description: A kubeconfig, as a file or a mapping, instead of E(KUBECONFIG).
        type: raw
      shellac_context:
        description: A context other than the current one.
        type: str
      shellac_wait:
        description: Whether to wait for the pods, which is the default.
        type: bool
      shellac_wait_timeout:
        description: How many seconds to wait. Defaults to 600.
        type: int
