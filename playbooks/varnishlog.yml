---
# ansible-playbook shellac.varnish.varnishlog -e shellac_namespace=shop -e shellac_query=FetchError
- name: Collect varnishlog from all pods
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Collect varnishlog from all pods
      shellac.varnish.varnishlog_info:
        query: "{{ shellac_query | default(omit) }}"
        records: "{{ shellac_records | default(omit) }}"
        recent: "{{ shellac_recent | default(omit) }}"
        seconds: "{{ shellac_seconds | default(omit) }}"
        limit: "{{ shellac_limit | default(omit) }}"
        name: "{{ shellac_name | default(omit) }}"
        namespace: "{{ shellac_namespace | default(omit) }}"
        context: "{{ shellac_context | default(omit) }}"
        kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
      register: shellac_result

    - name: Report
      ansible.builtin.debug:
        msg: "{{ shellac_result.requests }}"
