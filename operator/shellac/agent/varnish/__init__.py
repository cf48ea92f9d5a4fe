"""The ways in which the agent talks to the varnishd of its pod."""
