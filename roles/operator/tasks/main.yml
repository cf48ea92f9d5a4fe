---
- name: Render the chart, apply it and wait for the operator
  shellac.varnish.operator:
    image: "{{ shellac_operator_image | default(omit) }}"
    chart_values: "{{ shellac_operator_values | default(omit) }}"
    namespace: "{{ shellac_operator_namespace | default(omit) }}"
    state: "{{ shellac_operator_state | default(omit) }}"
    replace_crds: "{{ shellac_operator_replace_crds | default(omit) }}"
    kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
    context: "{{ shellac_context | default(omit) }}"
    wait: "{{ shellac_wait | default(omit) }}"
    wait_timeout: "{{ shellac_wait_timeout | default(omit) }}"
