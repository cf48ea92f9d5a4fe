---
- name: Delete the scenario's namespace
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Delete the namespace
      ansible.builtin.command:
        argv: [kubectl, delete, namespace, "{{ scenario_namespace }}", --ignore-not-found]
      changed_when: true
