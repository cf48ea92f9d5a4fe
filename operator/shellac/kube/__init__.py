"""The asynchronous client of the Kubernetes API, which the agent and the shim share."""
