---
galaxy_info:
  description: Deploy Varnish caches and wait until they serve
  author: The Shellac project
  standalone: false
dependencies: []
