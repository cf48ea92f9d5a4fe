"""The reasons for emptying a pod's cache. A member's name is the label of the metric, and its value goes to the log."""

from enum import Enum


class Flush(Enum):
    REQUESTED = "somebody purged everything"
    STARTED = "varnishd has just started"
    JOINED = "this pod is joining the others"
    MISSED_INVALIDATIONS = "this pod missed invalidations that no other pod can repeat"
    PEERS_GONE = "the pods that knew what this one missed are gone"
    MEMBERS_IN_DOUBT = "pods that this one did not know of may have taken invalidations"
    PROFILES_CHANGED = "its objects are indexed for other invalidation profiles"
    INVALIDATION_FAILED = "varnishd did not apply an invalidation"
