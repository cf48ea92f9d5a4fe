"""The times, in seconds, that the guarantee rests on."""

LEASE = 4.0  # how long a pod may serve from its cache after it was last known to be up to date
RENEW_EVERY = 0.7
WAIT_OUT = LEASE + 0.25  # how long until the lease of a pod that does not answer has surely run out
SLOW = 0.25  # an acknowledgement later than this starts the wait
GIVE_UP = 7.0  # the longest that a reply is held
UNCOMMITTED = GIVE_UP + 3  # by then an invalidation has been answered, or never will be
SILENT = 3.0  # a peer that has not answered for this long is taken off the ring
CONFIRM = SILENT - 0.5  # how long a list of pods may be in question; a pod that it lacks joins after SILENT
REDIAL = 0.25
ADVERTISED = 3600.0  # how long an agent's last invalidation is compared between pods
LOOK_AT_FENCE = 60.0  # how often a pod notes the version of the fence while all is well
STALLED = 2.0  # a varnishd that has not answered an instruction for this long is taken off the ring
