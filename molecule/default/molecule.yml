---
verifier:
  options:
    m: not traffic
    numprocesses: "3"
    dist: loadgroup
