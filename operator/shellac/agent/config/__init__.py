"""Which config runs, with which endpoints and peers: the choices, the loader, the switches and the topology."""
