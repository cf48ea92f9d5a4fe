---
- name: Change {{ item }}
  ansible.builtin.include_role:
    name: shellac.varnish.{{ item }}
  vars:
    shellac_vcl: "{{ parts.vcl.vcl }}"
    shellac_replicas: "{{ parts.statefulset.replicas }}"
    shellac_invalidation: "{{ parts.invalidation_proxy.invalidation }}"

- name: Note the changes
  ansible.builtin.set_fact:
    changes: "{{ changes | default([]) + [shellac_result.caches[0].changes] }}"
