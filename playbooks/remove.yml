---
# ansible-playbook shellac.varnish.remove -e manifest=FILE
- name: Remove Varnish caches
  hosts: localhost
  gather_facts: false
  roles:
    - shellac.varnish.remove
