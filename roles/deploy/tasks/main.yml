---
# Each step handles all caches in one task, since a task costs more than a cache's API calls.
# The operator skips the tag shellac_by_hand. It never waits, and it lets the step Apply try each VCL, so that one slow
# pod does not hold up a whole batch.
- name: Deploy the caches
  vars:
    _shellac_previous_step: "{{ shellac_result.caches | default([]) }}"
    shellac_caches: "{{ shellac_result.caches }}"
    # One cache's failure does not stop the others. The last step reports it, so that step has to be among those that run.
    _shellac_keep_going: "{{ ('all' in ansible_run_tags or 'wait' in ansible_run_tags) and 'wait' not in ansible_skip_tags }}"
  block:
    - name: Validate
      ansible.builtin.import_tasks: validate.yml
      tags: [validate]

    - name: Run the user's tasks before the deploy
      ansible.builtin.include_tasks: "{{ _shellac_pre_tasks }}"
      when: shellac_pre_tasks is truthy

    - name: Try the VCL
      ansible.builtin.import_tasks: try_vcl.yml
      tags: [try_vcl, shellac_by_hand]

    - name: Apply
      ansible.builtin.import_tasks: apply.yml
      tags: [apply]

    - name: Wait
      ansible.builtin.import_tasks: wait.yml
      tags: [wait, shellac_by_hand]

    - name: Sum up the steps in shellac_result
      ansible.builtin.set_fact:
        shellac_result: "{{ shellac_result | combine({'changed': shellac_result.caches | map(attribute='changes') is any}) }}"
      tags: [validate, try_vcl, apply, wait]

    - name: Run the user's tasks after the deploy
      ansible.builtin.include_tasks: "{{ _shellac_post_tasks }}"
      when: shellac_post_tasks is truthy
