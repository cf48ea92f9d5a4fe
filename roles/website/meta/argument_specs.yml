---
argument_specs:
  main:
    short_description: Serve Websites, each with its cache if it asks for one
    description: Applies each Website's objects, waits for its page, purges its cache, and deploys that cache.
    options:
      shellac_manifest:
        description: A file or a folder with Websites, and optionally their Themes and Namespaces.
        type: path
      manifest:
        description: Short for O(shellac_manifest), on the command line.
        type: path
      shellac_namespace:
        description: For Websites that name none. Defaults to the context's.
        type: str
      shellac_nginx_image:
        description: An image with nginx on its PATH. Defaults to E(SHELLAC_NGINX_IMAGE), and then to the official one.
        type: str
      shellac_website_host:
        description: The host of every Ingress. Defaults to E(SHELLAC_WEBSITE_HOST), and then to any.
        type: str
      shellac_website_ingress_class:
        description: The class of every Ingress. Defaults to E(SHELLAC_WEBSITE_INGRESS_CLASS), and then to the cluster's.
        type: str
      shellac_kubeconfig:
        description: A kubeconfig, as a file or a mapping, instead of E(KUBECONFIG).
        type: raw
      shellac_context:
        description: A context other than the current one.
        type: str
      shellac_wait_timeout:
        description: How many seconds to wait for the pages, and again for the caches.
        type: int
        default: 600
      operator_run:
        description: The file in which the operator describes the run. Only the operator sets this.
        type: path
