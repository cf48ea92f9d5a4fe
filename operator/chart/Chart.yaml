---
apiVersion: v2
name: shellac
description: An operator that runs Varnish caches with Ansible playbooks
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
