---
# The same spec as a manifest's, from a playbook of your own. Here Ansible's templating applies.
- name: Put a cache in front of the site
  hosts: localhost
  gather_facts: false
  vars:
    stage: trial
  roles:
    - role: shellac.varnish.deploy
      vars:
        shellac_name: web
        shellac_spec:
          replicas: "{{ 3 if stage == 'production' else 1 }}"
          backends:
            - name: app
              serviceRef:
                name: site
          vcl:
            snippets:
              vclDeliver: set resp.http.X-Stage = "{{ stage }}";
