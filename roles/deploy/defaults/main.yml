---
# Files of your own tasks, to run before and after the deploy.
shellac_pre_tasks: ""
shellac_post_tasks: ""

# These have no value here, so that module_defaults and the environment hold. Give one of the first three.
# shellac_manifest: cache.yaml
# shellac_definitions: []
# shellac_name: web
# shellac_spec: {}
# shellac_namespace: the context's
# shellac_kubeconfig: KUBECONFIG
# shellac_context: the current one
# shellac_agent_image: SHELLAC_AGENT_IMAGE
# shellac_varnish_image: SHELLAC_VARNISH_IMAGE
# shellac_wait: true
# shellac_wait_timeout: 600
