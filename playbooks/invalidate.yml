---
# ansible-playbook shellac.varnish.invalidate -e shellac_namespace=shop -e shellac_urls=/news
- name: Invalidate on every pod
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Invalidate on every pod
      shellac.varnish.invalidate:
        urls: "{{ shellac_urls | default(omit) }}"
        sources: "{{ shellac_sources | default(omit) }}"
        all_queries: "{{ shellac_all_queries | default(omit) }}"
        prefixes: "{{ shellac_prefixes | default(omit) }}"
        tags: "{{ shellac_tags | default(omit) }}"
        backends: "{{ shellac_backends | default(omit) }}"
        bans: "{{ shellac_bans | default(omit) }}"
        all: "{{ shellac_all | default(omit) }}"
        soft: "{{ shellac_soft | default(omit) }}"
        wait: "{{ shellac_wait | default(omit) }}"
        wait_timeout: "{{ shellac_wait_timeout | default(omit) }}"
        name: "{{ shellac_name | default(omit) }}"
        namespace: "{{ shellac_namespace | default(omit) }}"
        context: "{{ shellac_context | default(omit) }}"
        kubeconfig: "{{ shellac_kubeconfig | default(omit) }}"
      register: shellac_result

    - name: Report
      ansible.builtin.debug:
        msg: "{{ [shellac_result.msg, shellac_result.persistence] + shellac_result.pods | default([]) }}"
