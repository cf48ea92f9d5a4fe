---
galaxy_info:
  description: Change a running cache's pods and their number
  author: The Shellac project
  standalone: false
dependencies: []
