"""What the agent reads from Kubernetes."""
