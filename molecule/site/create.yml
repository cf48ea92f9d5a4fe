---
- name: Start the demo's site in a namespace of the scenario's own
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Create the namespace
      ansible.builtin.command:
        cmd: kubectl apply --filename -
        stdin: "{{ {'apiVersion': 'v1', 'kind': 'Namespace', 'metadata': {'name': scenario_namespace}} | to_json }}"
      changed_when: true

    - name: Start the site
      ansible.builtin.command:
        argv: [kubectl, apply, --namespace, "{{ scenario_namespace }}", --filename, "{{ demo }}/site.yaml"]
      changed_when: true
