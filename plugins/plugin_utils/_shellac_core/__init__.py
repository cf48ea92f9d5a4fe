"""What the roles, the webhooks, the agent and the command line share: no Ansible, no Kubernetes client."""
