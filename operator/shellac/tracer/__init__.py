"""The container `tracer`: it turns what the VCL logs of sampled requests into OpenTelemetry spans."""
