"""The option that names the cache on which a module works."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  name:
    description: The cache's name. It may be left out where the namespace has only one.
    type: str
notes:
  - The cache may have been deployed by a playbook or by the operator.
  - Talking to its agents needs permission to read the Secret C(NAME-token).
"""
