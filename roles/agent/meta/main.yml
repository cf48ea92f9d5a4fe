---
galaxy_info:
  description: Change a running cache's agents
  author: The Shellac project
  standalone: false
dependencies: []
