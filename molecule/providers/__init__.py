"""The local cluster and the programs that it needs: `python -m providers --help`, or the Makefile."""
