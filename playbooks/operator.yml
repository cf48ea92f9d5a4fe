---
# ansible-playbook shellac.varnish.operator -e shellac_operator_image=IMAGE
- name: Install Shellac's operator
  hosts: localhost
  gather_facts: false
  roles:
    - shellac.varnish.operator
