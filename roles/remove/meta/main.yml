---
galaxy_info:
  description: Remove Varnish caches
  author: The Shellac project
  standalone: false
dependencies: []
