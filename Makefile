export PATH := $(CURDIR)/.venv/bin:$(PATH):/usr/sbin
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.cache/collections
PROVIDERS := .venv/bin/python -m providers
RUN := $(or $(SHELLAC_CLUSTER),.cluster)/run

.PHONY: help setup setup-cluster up down image

setup-cluster:
	@.ci/setup cluster
up: setup-cluster ## Start the local cluster, or bring its images up to date with the checkout
	@$(PROVIDERS) up
down: ## Stop the local cluster and check that it left nothing behind
	@if [ -x .venv/bin/uv ]; then $(PROVIDERS) down; fi
