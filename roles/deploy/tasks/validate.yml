---
# This needs no cluster. If any spec is invalid, the play ends here.
- name: Validate the specs
  shellac.varnish.cache:
    step: validate
    manifest: "{{ _shellac_manifest or omit }}"
    definitions: "{{ shellac_definitions | default(omit) }}"
    name: "{{ shellac_name | default(omit) }}"
    spec: "{{ shellac_spec | default(omit) }}"
    namespace: "{{ shellac_namespace | default(omit) }}"
    kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
    context: "{{ shellac_context | default(omit) }}"
    operator_run: "{{ operator_run | default(omit) }}"
  register: shellac_result
