---
verifier:
  options:
    m: traffic
