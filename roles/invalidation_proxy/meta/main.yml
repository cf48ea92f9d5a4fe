---
galaxy_info:
  description: Change what a running cache accepts as an invalidation
  author: The Shellac project
  standalone: false
dependencies: []
