"""The interface of shellac.varnish.operator_result. Its body is the action plugin of the same name."""

DOCUMENTATION = r"""
module: operator_result
short_description: Tell the operator what became of one resource
version_added: 0.2.0
author: The Shellac project
description:
  - For the role of a kind of your own. With it, the operator repairs the resource's objects, follows what the role
    read, and retries one resource of a batch without the others.
  - It is skipped when O(operator_run) is not given, so a person can run the same role.
extends_documentation_fragment:
  - shellac.varnish.connection
attributes:
  check_mode:
    description: The task is skipped.
    support: full
  diff_mode:
    description: There is no diff.
    support: none
options:
  resource:
    description: The content of one of the files in the folder that the playbook's variable C(manifest) names.
    type: dict
    required: true
  operator_run:
    description: The playbook's variable of this name.
    type: path
  state:
    description:
      - V(begun) says that work on the resource starts, so that a hang or a failed task is blamed on it alone. It fails
        if this replica of the operator has lost its Lease.
      - V(finished) gives the result, which the remaining options make up.
    type: str
    choices: [begun, finished]
    default: finished
  status:
    description: Fields to merge into the resource's status, together with C(observedGeneration).
    type: dict
  changed:
    description: Whether the role changed anything, for the operator's log.
    type: bool
    default: false
  error:
    description: Why the resource could not be reconciled. The task does not fail for it.
    type: str
    default: ""
  retry:
    description: Whether O(error) is retried with backoff. If not, the next run waits for a change.
    type: bool
    default: true
  objects:
    description:
      - Every owned object, as the API server last returned it. A change to one runs the playbook again.
      - Each needs an owner reference to the resource, and the C(labels) of the file O(operator_run).
    type: list
    elements: dict
    default: []
  depends_on:
    description:
      - The C(kind), C(namespace), C(name) and C(resourceVersion) of each object that was only read. Leave out the
        version of an absent one. A change runs the playbook again.
    type: list
    elements: dict
    default: []
  observes:
    description: The C(kind), C(namespace) and C(labels) of objects whose changes call the kind's observer.
    type: list
    elements: dict
    default: []
  run_after:
    description: Seconds until the playbook should run again.
    type: float
  observe_after:
    description: Seconds until the observer should run.
    type: float
"""

EXAMPLES = r"""
- name: Ask for another run while the queue starts
  shellac.varnish.operator_result:
    resource: "{{ queue | default({}) }}"
    operator_run: "{{ operator_run | default(omit) }}"
    status: {phase: Starting}
    run_after: 10
"""

RETURN = r"""#"""
