---
verifier:
  options:
    m: not traffic
