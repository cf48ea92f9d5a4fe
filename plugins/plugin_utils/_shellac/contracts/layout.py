"""The folders and files through which the containers of a cache pod talk to each other."""

VARNISH_DIR = "/var/lib/varnish"
STORAGE_DIR = "/var/lib/vinyl-storage"  # has a folder for each file storage with no path
AGENT_DIR = "/run/vinyl"
TOKEN_DIR = "/run/secrets/shellac"
INVALIDATION_TOKEN_DIR = "/run/secrets/shellac-invalidation"
API_ACCESS_DIR = "/var/run/secrets/kubernetes.io/serviceaccount"
INSTANCE = "shellac"
INSTANCE_DIR = f"{VARNISH_DIR}/{INSTANCE}"
COUNTERS_PIPE = "counters"
RECENT_PIPE = "recent"
LOG_PIPE = "log"
SPANS_PIPE = "spans"
STOPPING_FILE = "stopping"
DRAINED_FILE = "drained"
# The VCL looks for these two. Unlike its variables, they outlast a restart of varnishd.
READY_FILE = "ready"
MAINTENANCE_FILE = "maintenance"

# What a lookup may depend on besides the URL. Credentials are left out: they must not travel to other pods.
RECENT_HEADERS = ("Host", "X-Forwarded-Proto", "Accept", "Accept-Language", "shellac-hash")
