"""What the cluster holds, and whether that differs from what each resource's last run left."""
