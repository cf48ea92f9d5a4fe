---
scenario:
  test_sequence:
    - destroy
    - create
    - converge
    - idempotence
    - verify ../site
    - cleanup
    - verify ../../tests/cluster/traffic
    - destroy
verifier:
  options:
    numprocesses: "3"
    dist: loadgroup
