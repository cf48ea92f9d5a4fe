"""Invalidation, from a client's request to every pod's Varnish.

`proxy` and `intake` take a request, and `dispatcher` makes keys of it. `delivery` sends those over the `mesh`, and each
pod's `journal` and `invalidator` apply them. `lease` and `fence` keep a pod that missed some from serving, and
`checker` does the same for an object that was being fetched.
"""
