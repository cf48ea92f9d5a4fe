---
# The filter, the role deploy and three roles for one part, as a user composes them.
- name: Render a cache's VCL with no cluster
  hosts: localhost
  gather_facts: false
  environment:
    KUBECONFIG: /none
  tasks:
    - name: Write it to a file
      ansible.builtin.copy:
        content: "{{ resource | shellac.varnish.vcl }}"
        dest: "{{ folder }}/web.vcl"
        mode: "0644"

- name: Deploy it, and change one part at a time, twice
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/shellac.varnish.all:
      context: trial
  vars:
    parts:
      vcl:
        vcl: {snippets: {vclDeliver: 'set resp.http.X-Edition = "second";'}}
      statefulset:
        replicas: 2
      invalidation_proxy:
        invalidation: {ban: {enabled: false}}
  tasks:
    - name: Deploy
      ansible.builtin.import_role:
        name: shellac.varnish.deploy
      vars:
        shellac_definitions: ["{{ resource }}"]

    - name: Change a part, and note what that changed
      ansible.builtin.include_tasks: compose_part.yml
      loop: "{{ (parts | list) * 2 }}"

    - name: Write the notes down
      ansible.builtin.copy:
        content: "{{ changes | to_json }}"
        dest: "{{ folder }}/changes.json"
        mode: "0644"
