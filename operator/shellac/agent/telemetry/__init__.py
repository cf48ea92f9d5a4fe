"""What the agent tells about its pod, from Varnish's counters and from its log."""
