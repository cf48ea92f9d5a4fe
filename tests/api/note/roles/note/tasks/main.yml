---
- name: Reconcile each Note
  ansible.builtin.include_tasks: note.yml
  loop: "{{ query('ansible.builtin.fileglob', manifest ~ '/*.json') }}"
  vars:
    note_resource: "{{ lookup('ansible.builtin.file', item) | from_json }}"
