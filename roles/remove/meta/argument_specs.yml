---
argument_specs:
  main:
    short_description: Remove Varnish caches
    description: Deletes what the role deploy made, and nothing else.
    options:
      shellac_manifest:
        description: A file, a folder, or a list of them. The variable C(manifest) means the same.
        type: raw
      shellac_definitions:
        description: Whole resources, instead of a manifest.
        type: list
        elements: dict
      shellac_name:
        description: The name of one VinylCache, instead of a manifest.
        type: str
      shellac_namespace:
        description: The namespace, where a manifest names none. Defaults to that of the context.
        type: str
      shellac_kubeconfig:
        description: A kubeconfig, as a file or a mapping, instead of E(KUBECONFIG).
        type: raw
      shellac_context:
        description: A context other than the current one.
        type: str
      shellac_wait:
        description: Whether to wait for the pods.
        type: bool
        default: true
      shellac_wait_timeout:
        description: How many seconds to wait.
        type: int
        default: 600
      shellac_delete_claims:
        description: Also delete the claims that were made from C(volumeClaimTemplates).
        type: bool
        default: false
