---
- name: Change the StatefulSet and leave the rest alone
  shellac.varnish.cache:
    state: patched
    spec:
      replicas: "{{ shellac_replicas | default(omit) }}"
      image: "{{ shellac_varnish_image | default(omit) }}"
      resources: "{{ shellac_resources | default(omit) }}"
      storage: "{{ shellac_storage | default(omit) }}"
      volumeClaimTemplates: "{{ shellac_volume_claim_templates | default(omit) }}"
      varnishParameters: "{{ shellac_varnish_parameters | default(omit) }}"
      pod: "{{ shellac_pod | default(omit) }}"
      autoscaling: "{{ shellac_autoscaling | default(omit) }}"
      updateStrategy: "{{ shellac_update_strategy | default(omit) }}"
    name: "{{ shellac_name | default(omit) }}"
    namespace: "{{ shellac_namespace | default(omit) }}"
    kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
    context: "{{ shellac_context | default(omit) }}"
    wait: "{{ shellac_wait | default(omit) }}"
    wait_timeout: "{{ shellac_wait_timeout | default(omit) }}"
  register: shellac_result
