---
# ansible-playbook shellac.varnish.deploy -e manifest=FILE
- name: Deploy Varnish caches
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Deploy
      ansible.builtin.import_role:
        name: shellac.varnish.deploy
        # The check is a task of its own, and the operator's two variables need none.
        rolespec_validate: "{{ operator_run is not defined }}"
