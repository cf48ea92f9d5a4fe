---
- name: Do chores, which fail, hang or crash on request
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Do each chore
      chore:
        manifest: "{{ manifest }}"
        operator_run: "{{ operator_run }}"
