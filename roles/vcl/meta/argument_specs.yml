---
argument_specs:
  main:
    short_description: Change a running cache's VCL
    description:
      - Merges the variables that are set into the spec, with M(shellac.varnish.cache) and C(state=patched).
      - One pod compiles the new VCL first, and no pod restarts.
    options:
      shellac_vcl:
        description: Snippets, a template, a ConfigMap, values and the canary. Goes into C(spec.vcl).
        type: dict
      shellac_rules:
        description: The rules, which replace the present ones. Goes into C(spec.rules).
        type: list
        elements: dict
      shellac_preset:
        description: The preset. Goes into C(spec.preset).
        type: str
      shellac_backends:
        description: The backends, which replace the present ones. Goes into C(spec.backends).
        type: list
        elements: dict
      shellac_director:
        description: How backends choose among their endpoints. Goes into C(spec.director).
        type: dict
      shellac_esi:
        description: Edge Side Includes. Goes into C(spec.esi).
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
