---
apiVersion: v2
name: shellac
description: An operator that runs Varnish caches with Ansible playbooks
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
