---
argument_specs:
  main:
    short_description: Deploy Varnish caches and wait until they serve
    description: Leaves what M(shellac.varnish.cache) returns in C(shellac_result).
    options: &options
      shellac_manifest:
        description: A file, a folder, or a list of them. The variable C(manifest) means the same, if nothing else names a cache.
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
      shellac_spec:
        description: The spec that goes with O(shellac_name).
        type: dict
      shellac_agent_image:
        description: The image of Shellac's agent. Without it caches follow E(SHELLAC_IMAGE).
        type: str
      shellac_varnish_image:
        description: The Varnish image for specs that name none.
        type: str
      shellac_pre_tasks:
        description: A file of tasks to run once the specs are validated. C(shellac_caches) lists the caches.
        type: str
        default: ""
      shellac_post_tasks:
        description: A file of tasks to run after a deploy that did not fail. They also have C(shellac_result).
        type: str
        default: ""
  validate:
    short_description: Validate the specs, with no cluster
    description: Fails with the file, line and field of each problem.
    options: *options
  try_vcl:
    short_description: Have a running pod compile each new VCL, without using it
    description: Fails with the compiler's message. It changes nothing.
    options: *options
  apply:
    short_description: Publish the VCL and apply the objects
    description: Also deletes the objects that are no longer wanted. It does not wait for pods.
    options: *options
  wait:
    short_description: Wait until every pod runs the wanted VCL
    description: Drives a canary or a rollout to its end.
    options: *options
