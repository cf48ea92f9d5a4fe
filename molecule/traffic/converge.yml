---
- name: Deploy a cache from role variables
  hosts: localhost
  gather_facts: false
  roles:
    - role: shellac.varnish.deploy
      shellac_name: web
      shellac_namespace: "{{ scenario_namespace }}"
      shellac_spec:
        replicas: 2
        backends:
          - {name: site, serviceRef: {name: site}, port: 8000}
        rules:
          - {match: {pathPrefix: /}, ttl: 1h}
