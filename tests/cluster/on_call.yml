---
- import_playbook: shellac.varnish.invalidate
- import_playbook: shellac.varnish.warm
- import_playbook: shellac.varnish.backend
- import_playbook: shellac.varnish.support_bundle
- import_playbook: shellac.varnish.varnishlog

- hosts: shellac_caches
  gather_facts: false
  tasks:
    - shellac.varnish.cache_info: &cache
        name: "{{ shellac_name }}"
        namespace: "{{ shellac_namespace }}"
      register: info
    - shellac.varnish.url_info:
        <<: *cache
        url: http://www.example.com/b
      register: page
    - shellac.varnish.rollback: *cache
      check_mode: true
    - shellac.varnish.restart: *cache
      check_mode: true
      register: restart
    - ansible.builtin.assert:
        that:
          - info.caches[0].health == "healthy"
          - page.verdict == "fresh"
          - restart.restarted == ["web-1", "web-0"]
          - hostvars.localhost.shellac_result.requests[0].log is search("ReqURL +/b")
          - groups.shellac_pods | map("extract", hostvars, "shellac_pod") | list == ["web-0", "web-1"]
