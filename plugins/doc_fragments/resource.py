"""The options of the filters that take one cache's resource."""


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  _input:
    description:
      - One VinylCache or VarnishCluster, as a mapping or as the text of a manifest.
      - To give the ConfigMaps that it names under C(vcl) too, pass a list, or text with several documents.
    type: raw
    required: true
  namespace:
    description: The namespace, if the resource names none.
    type: str
    default: default
"""
