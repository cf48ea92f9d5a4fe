"""The program beside each varnishd: it follows the cluster, loads VCL, delivers invalidations and drains."""
