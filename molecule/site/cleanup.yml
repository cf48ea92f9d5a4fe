---
- name: Remove the cache
  hosts: localhost
  gather_facts: false
  roles:
    - role: shellac.varnish.remove
      shellac_manifest: "{{ demo }}/cache.yaml"
      shellac_namespace: "{{ scenario_namespace }}"
