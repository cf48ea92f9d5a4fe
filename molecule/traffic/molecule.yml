---
verifier:
  options:
    m: traffic
    numprocesses: "3"
    dist: loadgroup
