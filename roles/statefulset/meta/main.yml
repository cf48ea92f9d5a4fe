---
galaxy_info:
  description: Change a running cache's pods and their number
