---
# One task for all caches: each task is a fork, which costs more than a cache's API calls.
- name: Check, compile, apply and wait for the caches
  shellac.varnish.cache:
    manifest: "{{ shellac_manifest | default(manifest) | default(omit) }}"
    definitions: "{{ shellac_definitions | default(omit) }}"
    name: "{{ shellac_name | default(omit) }}"
    spec: "{{ shellac_spec | default(omit) }}"
    namespace: "{{ shellac_namespace | default(omit) }}"
    kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
    context: "{{ shellac_context | default(omit) }}"
    agent_image: "{{ shellac_agent_image | default(omit) }}"
    varnish_image: "{{ shellac_varnish_image | default(omit) }}"
    wait: "{{ shellac_wait | default(omit) }}"
    wait_timeout: "{{ shellac_wait_timeout | default(omit) }}"
    operator_run: "{{ operator_run | default(omit) }}"
  register: shellac_result
