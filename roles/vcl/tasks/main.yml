---
- name: Change the VCL and leave the rest alone
  shellac.varnish.cache:
    state: patched
    spec:
      vcl: "{{ shellac_vcl | default(omit) }}"
      rules: "{{ shellac_rules | default(omit) }}"
      preset: "{{ shellac_preset | default(omit) }}"
      backends: "{{ shellac_backends | default(omit) }}"
      director: "{{ shellac_director | default(omit) }}"
      esi: "{{ shellac_esi | default(omit) }}"
    name: "{{ shellac_name | default(omit) }}"
    namespace: "{{ shellac_namespace | default(omit) }}"
    kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
    context: "{{ shellac_context | default(omit) }}"
    wait: "{{ shellac_wait | default(omit) }}"
    wait_timeout: "{{ shellac_wait_timeout | default(omit) }}"
  register: shellac_result
