---
# ansible-playbook shellac.varnish.warm -e shellac_namespace=shop -e shellac_sources=sitemap.xml
- name: Warm a cache
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Warm a cache
      shellac.varnish.warm:
        urls: "{{ shellac_urls | default(omit) }}"
        sources: "{{ shellac_sources | default(omit) }}"
        site: "{{ shellac_site | default(omit) }}"
        headers: "{{ shellac_headers | default(omit) }}"
        rate: "{{ shellac_rate | default(omit) }}"
        name: "{{ shellac_name | default(omit) }}"
        namespace: "{{ shellac_namespace | default(omit) }}"
        context: "{{ shellac_context | default(omit) }}"
        kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
      register: shellac_result

    - name: Report
      ansible.builtin.debug:
        msg: "{{ [shellac_result.msg, shellac_result.persistence] }}"
