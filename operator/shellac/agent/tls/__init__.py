"""The agent's part in TLS: it feeds the HAProxy container, and says which certificates of origins fail."""
