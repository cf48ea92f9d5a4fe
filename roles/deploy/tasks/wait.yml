---
# This also drives a canary or a staged rollout on. It applies no new spec.
- name: Wait until every pod runs the wanted VCL
  shellac.varnish.cache:
    step: wait
    manifest: "{{ _shellac_manifest or omit }}"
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
    previous_step: "{{ _shellac_previous_step | default(omit) }}"
    operator_run: "{{ operator_run | default(omit) }}"
  register: shellac_result
