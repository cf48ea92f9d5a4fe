---
# ansible-playbook shellac.varnish.website -e manifest=FILE
# The operator runs this too, when the chart's value kinds.website is true.
- name: Serve Websites
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Reconcile
      ansible.builtin.import_role:
        name: shellac.varnish.website
        # The check is a task of its own, and the operator's variables need none.
        rolespec_validate: "{{ operator_run is not defined }}"
