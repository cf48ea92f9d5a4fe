"""What runs as a program: the operator, the agent and the command line."""
