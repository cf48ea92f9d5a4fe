"""Delivery of invalidations to every pod, with a guarantee.

`proxy` takes a request, `delivery` numbers it and sends it over the `mesh`, and each pod's `journal` hands it to the
`applier`. A pod serves from its cache only under a `lease`, which it renews by catching up with most of its peers, or
by finding itself clear of the `fence`. So a pod that does not acknowledge can be waited out.
"""
