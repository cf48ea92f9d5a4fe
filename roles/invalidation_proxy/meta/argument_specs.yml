---
argument_specs:
  main:
    short_description: Change what a running cache accepts as an invalidation
    description:
      - Merges the variables that are set into the spec, with M(shellac.varnish.cache) and C(state=patched).
      - Only a change of tokenSecretRef replaces the pods.
    options:
      shellac_invalidation:
        description: Profiles, hosts, sources and limits. Goes into C(spec.invalidation).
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
