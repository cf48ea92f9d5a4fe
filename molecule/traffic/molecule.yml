---
scenario:
  test_sequence:
    - destroy
    - create
    - converge
    - idempotence
    - cleanup
    - verify ../../tests/cluster/traffic
    - verify ../../tests/cluster/outage
    - destroy
verifier:
  options:
    numprocesses: "3"
    dist: loadgroup
    # In the order of the files, so that the history test, which is the longest, starts first.
    no-loadscope-reorder: true
