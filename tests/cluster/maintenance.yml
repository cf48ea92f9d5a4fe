---
- hosts: localhost
  gather_facts: false
  tasks:
    - shellac.varnish.maintenance:
        namespace: "{{ shellac_namespace }}"
        state: on
      register: result
      failed_when: result is not changed or not result.maintenance
    - ansible.builtin.uri:
        url: "{{ site }}/migrating"
        use_proxy: false
        status_code: 503

- import_playbook: shellac.varnish.maintenance
