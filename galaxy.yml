---
namespace: shellac
name: varnish
version: 0.2.0
description: Varnish on Kubernetes, run the same way by ansible-playbook and by GitOps
readme: README.md
authors:
  - The Shellac project
tags: [infrastructure, cloud, kubernetes, varnish]
dependencies: {}
build_ignore:
  - ".*"
  - "*.tar.gz"
  - Containerfile
  - Makefile
  - bench
  - dist
  - molecule
  - operator/shellac
  - pyproject.toml
  - tests
