# What the scenarios share. They run on the local cluster, whichever provider made it: make test-cluster
---
prerun: false
provisioner:
  name: ansible
  inventory:
    group_vars:
      all:
        demo: ${MOLECULE_PROJECT_DIRECTORY}/examples/demo
        scenario_namespace: molecule-${MOLECULE_SCENARIO_NAME}
  playbooks:
    create: ../site/create.yml
    cleanup: ../site/cleanup.yml
    destroy: ../site/destroy.yml
scenario:
  # It starts with destroy because molecule remembers a run that was killed, and would skip create.
  test_sequence: [destroy, create, converge, idempotence, verify ../site, cleanup, verify, destroy]
verifier:
  name: testinfra  # it only starts pytest
  directory: ../../tests/cluster
  options:
    connection: false
    ansible-inventory: false
