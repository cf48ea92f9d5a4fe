"""From the queue of resources to a playbook in a warm fork."""
