"""Invalidation, from a client's request to every pod's Varnish.

`proxy` and `intake` take a request, and `dispatcher` makes keys of it. The mesh delivers those, and each pod's
`invalidator` applies them. `checker` keeps an object that was being fetched meanwhile from being served.
"""
