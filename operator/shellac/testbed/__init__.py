"""What `shellac test` runs on: this machine's varnishd with a cache's real VCL, in front of stand-in origins."""
