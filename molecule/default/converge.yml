---
- name: Deploy a cache from a manifest
  ansible.builtin.import_playbook: shellac.varnish.deploy
  vars:
    manifest: "{{ demo }}/cache.yaml"
    shellac_namespace: "{{ scenario_namespace }}"
