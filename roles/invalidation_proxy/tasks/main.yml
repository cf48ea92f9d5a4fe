---
- name: Change the invalidation settings and leave the rest alone
  shellac.varnish.cache:
    state: patched
    spec:
      invalidation: "{{ shellac_invalidation | default(omit) }}"
    name: "{{ shellac_name | default(omit) }}"
    namespace: "{{ shellac_namespace | default(omit) }}"
    kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
    context: "{{ shellac_context | default(omit) }}"
    wait: "{{ shellac_wait | default(omit) }}"
    wait_timeout: "{{ shellac_wait_timeout | default(omit) }}"
  register: shellac_result
