---
- name: Say which Note is next
  shellac.varnish.operator_result:
    resource: "{{ note_resource }}"
    operator_run: "{{ operator_run }}"
    state: begun

- name: Keep its text in a ConfigMap
  ansible.builtin.command:
    cmd: kubectl apply --server-side --force-conflicts --output=json --filename=-
    stdin: "{{ note_config_map | to_json }}"
  vars:
    note_config_map:
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: "{{ note_resource.metadata.name }}"
        namespace: "{{ note_resource.metadata.namespace }}"
        labels: "{{ (lookup('ansible.builtin.file', operator_run) | from_json).labels }}"
        ownerReferences:
          - apiVersion: "{{ note_resource.apiVersion }}"
            kind: "{{ note_resource.kind }}"
            name: "{{ note_resource.metadata.name }}"
            uid: "{{ note_resource.metadata.uid }}"
      data:
        text: "{{ note_resource.spec.text }}"
  register: note_applied
  changed_when: true

- name: Report the result
  shellac.varnish.operator_result:
    resource: "{{ note_resource }}"
    operator_run: "{{ operator_run }}"
    objects: ["{{ note_applied.stdout | from_json }}"]
    depends_on: "{{ note_resource.spec.reads | default([]) }}"
    status: {length: "{{ note_resource.spec.text | length }}"}
    error: "{{ '' if note_resource.spec.text else 'the text is empty' }}"
    retry: false
