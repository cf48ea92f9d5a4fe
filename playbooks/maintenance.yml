---
# ansible-playbook shellac.varnish.maintenance -e shellac_namespace=shop -e shellac_state=on
- name: Turn maintenance mode on or off
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Turn maintenance mode on or off
      shellac.varnish.maintenance:
        state: "{{ shellac_state | default(omit) }}"
        name: "{{ shellac_name | default(omit) }}"
        namespace: "{{ shellac_namespace | default(omit) }}"
        context: "{{ shellac_context | default(omit) }}"
        kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
      register: shellac_result

    - name: Report
      ansible.builtin.debug:
        msg: "{{ [shellac_result.msg, shellac_result.persistence] }}"
