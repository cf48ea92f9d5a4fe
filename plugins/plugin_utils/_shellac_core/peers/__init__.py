"""Other projects' configurations, as VinylCaches.

`varnishcluster` translates IBM's resource on every reconcile, so that the same roles serve it. `convert` does a
one-time translation for people who switch over, from that resource and from the two peers that have none.
"""
