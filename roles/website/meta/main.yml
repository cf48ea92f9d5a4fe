---
galaxy_info:
  description: Reconcile Websites, for the operator
  author: The Shellac project
  standalone: false
dependencies: []
