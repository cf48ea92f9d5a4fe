---
# A play may have a variable `manifest` of its own, so that name counts only when nothing else names a cache.
_shellac_manifest: >-
  {{ shellac_manifest | default('' if shellac_name is defined or shellac_definitions is defined else manifest | default('')) }}
# A relative path is tried from the current directory, and then from the playbook, as a manifest's is.
_shellac_pre_tasks: >-
  {{ lookup('ansible.builtin.first_found', [shellac_pre_tasks | realpath, [playbook_dir, shellac_pre_tasks] | path_join]) }}
_shellac_post_tasks: >-
  {{ lookup('ansible.builtin.first_found', [shellac_post_tasks | realpath, [playbook_dir, shellac_post_tasks] | path_join]) }}
