"""The options that every module has for reaching a cluster."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  namespace:
    description: The namespace, where a manifest names none. Defaults to the context's.
    type: str
  kubeconfig:
    description:
      - A kubeconfig, as a mapping or as the path of a file on the controller, which Ansible Vault may have encrypted.
      - Defaults to E(K8S_AUTH_KUBECONFIG), E(KUBECONFIG) and then C(~/.kube/config).
      - With none of them, a pod's service account is used.
    type: raw
  context:
    description: The kubeconfig's context. Defaults to E(K8S_AUTH_CONTEXT), and then to the current one.
    type: str
  host:
    description: The API server's URL. Defaults to E(K8S_AUTH_HOST).
    type: str
  api_key:
    description: A Bearer token for the API server. Defaults to E(K8S_AUTH_API_KEY).
    type: str
  username:
    description: A user for basic authentication. Defaults to E(K8S_AUTH_USERNAME).
    type: str
  password:
    description: That user's password. Defaults to E(K8S_AUTH_PASSWORD).
    type: str
  ca_cert:
    aliases: [ssl_ca_cert]
    description: The certificate that signed the API server's. Defaults to E(K8S_AUTH_SSL_CA_CERT).
    type: path
  client_cert:
    aliases: [cert_file]
    description: A client certificate. Defaults to E(K8S_AUTH_CERT_FILE).
    type: path
  client_key:
    aliases: [key_file]
    description: Its key. Defaults to E(K8S_AUTH_KEY_FILE).
    type: path
  validate_certs:
    aliases: [verify_ssl]
    description: Whether to check the API server's certificate. Defaults to E(K8S_AUTH_VERIFY_SSL), and then to yes.
    type: bool
  proxy:
    description:
      - The URL of an HTTP or SOCKS proxy. Defaults to E(K8S_AUTH_PROXY), the kubeconfig's and then E(HTTPS_PROXY).
      - SOCKS needs the Python packages C(PySocks) and C(python-socks).
    type: str
  no_proxy:
    description: Hosts, domains and ranges to reach with no proxy, between commas. Defaults to E(K8S_AUTH_NO_PROXY).
    type: str
  proxy_headers:
    description: Headers for an HTTP proxy. Each defaults to a variable such as E(K8S_AUTH_PROXY_HEADERS_USER_AGENT).
    type: dict
    suboptions:
      proxy_basic_auth:
        description: C(USER:PASSWORD), for C(Proxy-Authorization).
        type: str
      basic_auth:
        description: C(USER:PASSWORD), for C(Authorization). Port-forwards and execs do not send it.
        type: str
      user_agent:
        description: The C(User-Agent). Port-forwards and execs do not send it.
        type: str
  persist_config:
    description: Whether to save a renewed OIDC token in the kubeconfig. Defaults to E(K8S_AUTH_PERSIST_CONFIG).
    type: bool
  impersonate_user:
    description: A user to act as. Defaults to E(K8S_AUTH_IMPERSONATE_USER).
    type: str
  impersonate_groups:
    description: That user's groups. Defaults to E(K8S_AUTH_IMPERSONATE_GROUPS).
    type: list
    elements: str
requirements:
  - The Python packages in the collection's C(requirements.txt), on the controller
notes:
  - These options and variables are those of C(kubernetes.core). Variables may come from the task's C(environment).
  - The work is done on the controller. A task fails if it is delegated to another host, or if its host has a
    kubeconfig that differs from the controller's.
  - From outside the cluster, agents are reached through C(pods/portforward).
"""
