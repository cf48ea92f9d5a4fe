---
# ansible-playbook shellac.varnish.deploy -e manifest=FILE
- name: Deploy Varnish caches
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Deploy
      ansible.builtin.import_role:
        name: shellac.varnish.deploy
        # Each task is a fork. The step Apply also validates and tries the VCL, which is all that the operator needs
        # unless tasks of its administrator's go between the steps.
        tasks_from: >-
          {{ 'apply' if operator_run is defined and shellac_pre_tasks is undefined and shellac_post_tasks is undefined
             else 'main' }}
        # The check is a task of its own, and the operator's two variables need none.
        rolespec_validate: "{{ operator_run is not defined }}"
