---
argument_specs:
  main:
    short_description: Install, upgrade or remove Shellac's operator
    description: Applies the collection's Helm chart. Needs C(helm) on the controller.
    options:
      shellac_operator_image:
        description: Shellac's image, as a name or as the chart's mapping. Defaults to E(SHELLAC_IMAGE).
        type: raw
      shellac_operator_values:
        description: The chart's values.
        type: dict
      shellac_operator_namespace:
        description: The operator's own namespace.
        type: str
        default: shellac-system
      shellac_operator_state:
        description: Whether the operator should be installed. Caches keep serving without it.
        type: str
        choices: [present, absent]
        default: present
      shellac_operator_replace_crds:
        description: Whether to replace a CRD of the same name that another operator installed.
        type: bool
        default: false
      shellac_kubeconfig:
        description: A kubeconfig, as a file or a mapping, instead of E(KUBECONFIG).
        type: raw
      shellac_context:
        description: A context other than the current one.
        type: str
      shellac_wait:
        description: Whether to wait for the replicas.
        type: bool
        default: true
      shellac_wait_timeout:
        description: How many seconds to wait.
        type: int
        default: 300
