"""The ports of a cache pod. The VCL tells its callers apart by the port that they reached."""

TRAFFIC = 8080
PEER = 8082  # other pods' fetches from the owner of an object
INVALIDATION = 8090
MESH = 8091  # agents among themselves
PIPELINE = 8092  # invalidations with the pipeline's token, through the API server's proxy
API = 9090

# On the loopback interface alone.
LOOPBACK = "127.0.0.1"
CONTROL = 6081  # the agent's instructions to the VCL
ADMIN = 6082
RELAY = 6083  # requests that the agent sends as an ordinary client
VIA_TRAFFIC = 6084  # invalidations that the VCL hands to the agent
CHECK = 6085  # the VCL's questions about objects that may have raced an invalidation
WRITE_TO_AGENT = 6086  # with invalidation.onWrite, a write goes through the agent
WRITE_FROM_AGENT = 6087  # and comes back here, with the PROXY protocol
