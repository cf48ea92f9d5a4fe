---
# The pod does not use it. A cache with no running pod is left to its first one.
- name: Have a running pod compile each new VCL
  shellac.varnish.cache:
    step: try_vcl
    manifest: "{{ _shellac_manifest or omit }}"
    definitions: "{{ shellac_definitions | default(omit) }}"
    name: "{{ shellac_name | default(omit) }}"
    spec: "{{ shellac_spec | default(omit) }}"
    namespace: "{{ shellac_namespace | default(omit) }}"
    kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
    context: "{{ shellac_context | default(omit) }}"
    agent_image: "{{ shellac_agent_image | default(omit) }}"
    varnish_image: "{{ shellac_varnish_image | default(omit) }}"
    previous_step: "{{ _shellac_previous_step | default(omit) }}"
    keep_going: "{{ _shellac_keep_going | default(omit) }}"
    operator_run: "{{ operator_run | default(omit) }}"
  register: shellac_result
