---
- name: Stop the pods, then delete the caches' other objects
  shellac.varnish.cache:
    state: absent
    # A play may have a variable `manifest` of its own, so that name counts only when nothing else names a cache.
    manifest: "{{ shellac_manifest | default(omit if shellac_name is defined or shellac_definitions is defined else manifest) | default(omit) }}"
    definitions: "{{ shellac_definitions | default(omit) }}"
    name: "{{ shellac_name | default(omit) }}"
    namespace: "{{ shellac_namespace | default(omit) }}"
    kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
    context: "{{ shellac_context | default(omit) }}"
    delete_claims: "{{ shellac_delete_claims | default(omit) }}"
    wait: "{{ shellac_wait | default(omit) }}"
    wait_timeout: "{{ shellac_wait_timeout | default(omit) }}"
  register: shellac_result
