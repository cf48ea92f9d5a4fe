"""The options that every module has for reaching a cluster."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  namespace:
    description: The namespace, where a manifest names none. Defaults to the context's.
    type: str
  kubeconfig:
    description:
      - A kubeconfig file. Defaults to E(K8S_AUTH_KUBECONFIG), E(KUBECONFIG) and then C(~/.kube/config).
      - With none of them, a pod's service account is used.
    type: path
  context:
    description: The kubeconfig's context. Defaults to E(K8S_AUTH_CONTEXT), and then to the current one.
    type: str
  host:
    description: The API server's URL. Defaults to E(K8S_AUTH_HOST).
    type: str
  api_key:
    description: A Bearer token for the API server. Defaults to E(K8S_AUTH_API_KEY).
    type: str
  ca_cert:
    description: The certificate that signed the API server's. Defaults to E(K8S_AUTH_SSL_CA_CERT).
    type: path
  client_cert:
    description: A client certificate. Defaults to E(K8S_AUTH_CERT_FILE).
    type: path
  client_key:
    description: Its key. Defaults to E(K8S_AUTH_KEY_FILE).
    type: path
  validate_certs:
    description: Whether to check the API server's certificate. Defaults to E(K8S_AUTH_VERIFY_SSL), and then to yes.
    type: bool
  proxy:
    description: The URL of an HTTP proxy. Defaults to E(K8S_AUTH_PROXY).
    type: str
requirements:
  - The Python packages in the collection's C(requirements.txt), on the controller
notes:
  - The work is done on the controller, whatever the task's host.
  - From outside the cluster, agents are reached through C(pods/portforward).
"""
