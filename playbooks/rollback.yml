---
# ansible-playbook shellac.varnish.rollback -e shellac_namespace=shop
- name: Go back to an earlier VCL
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Go back to an earlier VCL
      shellac.varnish.rollback:
        to: "{{ shellac_to | default(omit) }}"
        pause: "{{ shellac_pause | default(omit) }}"
        name: "{{ shellac_name | default(omit) }}"
        namespace: "{{ shellac_namespace | default(omit) }}"
        context: "{{ shellac_context | default(omit) }}"
        kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
      register: shellac_result

    - name: Report
      ansible.builtin.debug:
        msg: "{{ [shellac_result.msg, shellac_result.persistence] }}"
