---
# ansible-playbook shellac.varnish.restart -e shellac_namespace=shop
- name: Restart one pod at a time
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Restart one pod at a time
      shellac.varnish.restart:
        pods: "{{ shellac_pods | default(omit) }}"
        force: "{{ shellac_force | default(omit) }}"
        wait_timeout: "{{ shellac_wait_timeout | default(omit) }}"
        name: "{{ shellac_name | default(omit) }}"
        namespace: "{{ shellac_namespace | default(omit) }}"
        context: "{{ shellac_context | default(omit) }}"
        kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
      register: shellac_result

    - name: Report
      ansible.builtin.debug:
        msg: "{{ [shellac_result.msg, shellac_result.persistence] }}"
