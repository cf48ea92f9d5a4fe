---
# ansible-playbook shellac.varnish.backend -e shellac_namespace=shop -e shellac_backend=app -e shellac_state=out
- name: Take a backend out or put it back
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Take a backend out or put it back
      shellac.varnish.backend:
        backend: "{{ shellac_backend | default(omit) }}"
        state: "{{ shellac_state | default(omit) }}"
        force: "{{ shellac_force | default(omit) }}"
        name: "{{ shellac_name | default(omit) }}"
        namespace: "{{ shellac_namespace | default(omit) }}"
        context: "{{ shellac_context | default(omit) }}"
        kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
      register: shellac_result

    - name: Report
      ansible.builtin.debug:
        msg: "{{ [shellac_result.msg, shellac_result.persistence] }}"
