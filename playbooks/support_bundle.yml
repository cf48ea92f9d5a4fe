---
# ansible-playbook shellac.varnish.support_bundle -e shellac_namespace=shop
- name: Collect a support bundle
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Collect a support bundle
      shellac.varnish.support_bundle:
        dest: "{{ shellac_dest | default(omit) }}"
        name: "{{ shellac_name | default(omit) }}"
        namespace: "{{ shellac_namespace | default(omit) }}"
        context: "{{ shellac_context | default(omit) }}"
        kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
      register: shellac_result

    - name: Report
      ansible.builtin.debug:
        msg: "{{ shellac_result.msg }}"
