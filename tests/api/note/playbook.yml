---
- name: Serve Notes, with nothing but YAML
  hosts: localhost
  gather_facts: false
  roles:
    - note
