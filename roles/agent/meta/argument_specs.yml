---
argument_specs:
  main:
    short_description: Change a running cache's agents
    description:
      - Merges the variables that are set into the spec, with M(shellac.varnish.cache) and C(state=patched).
      - A new image or new resources replace the pods one at a time.
    options:
      shellac_agent_image:
        description: Shellac's image. Goes into C(spec.agent.image).
        type: str
      shellac_agent_resources:
        description: Requests and limits of the agent container. Goes into C(spec.agent.resources).
        type: dict
      shellac_token_revision:
        description: Any new text replaces the agents' token. Goes into C(spec.agent.tokenRevision).
        type: str
      shellac_logging:
        description: The level and format of the log, and the access log. Goes into C(spec.logging).
        type: dict
      shellac_drain:
        description: How a pod stops. Goes into C(spec.drain).
        type: dict
      shellac_warmup:
        description: What a new pod loads before it is ready. Goes into C(spec.warmup).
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
