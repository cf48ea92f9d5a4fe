---
- name: Change the agents and leave the rest alone
  shellac.varnish.cache:
    state: patched
    spec:
      agent:
        image: "{{ shellac_agent_image | default(omit) }}"
        resources: "{{ shellac_agent_resources | default(omit) }}"
        tokenRevision: "{{ shellac_token_revision | default(omit) }}"
      logging: "{{ shellac_logging | default(omit) }}"
      drain: "{{ shellac_drain | default(omit) }}"
      warmup: "{{ shellac_warmup | default(omit) }}"
    name: "{{ shellac_name | default(omit) }}"
    namespace: "{{ shellac_namespace | default(omit) }}"
    kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
    context: "{{ shellac_context | default(omit) }}"
    wait: "{{ shellac_wait | default(omit) }}"
    wait_timeout: "{{ shellac_wait_timeout | default(omit) }}"
  register: shellac_result
