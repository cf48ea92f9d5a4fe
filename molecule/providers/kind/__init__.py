"""The local cluster: kind, with two nodes in two zones."""
