---
galaxy_info:
  description: Deploy Varnish caches and wait until they serve
