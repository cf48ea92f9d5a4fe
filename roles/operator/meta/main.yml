---
galaxy_info:
  description: Install, upgrade or remove Shellac's operator
  author: The Shellac project
  standalone: false
dependencies: []
