---
galaxy_info:
  description: Change a running cache's VCL
