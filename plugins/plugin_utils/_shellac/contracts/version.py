"""Shellac's version. A cache's agents are the version of the collection or the operator that deploys it."""

VERSION = "0.2.0"

# The agent's option by which a pod's template names that version. An agent of any other version does not start.
RELEASE_OPTION = "--release"
