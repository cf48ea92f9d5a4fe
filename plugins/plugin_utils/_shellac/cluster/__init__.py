"""Everything that talks to a cluster, for the action plugins and the command line. It imports no Ansible."""
