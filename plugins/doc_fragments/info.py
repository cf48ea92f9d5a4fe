"""The attributes of the modules that only read."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
attributes:
  check_mode:
    description: It changes nothing, so it runs as usual.
    support: full
  diff_mode:
    description: There is nothing to compare.
    support: none
"""
