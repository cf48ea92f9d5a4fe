---
galaxy_info:
  description: Change a running cache's VCL
  author: The Shellac project
  standalone: false
dependencies: []
