export PATH := $(CURDIR)/.venv/bin:$(PATH):/usr/sbin
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/.cache/collections
export PYTHONWARNINGS := ignore:DSA is deprecated
# Python starts thousands of times here, and would compile the same files each time.
unexport PYTHONDONTWRITEBYTECODE
PROVIDERS := .venv/bin/python -m providers
RUN := $(or $(SHELLAC_CLUSTER),.cluster)/run
# Most of a test's time is waiting.
SIDE_BY_SIDE := --numprocesses 3 --dist loadfile
WITH_PODS := --numprocesses 4 --dist loadfile
# What the agent says to varnishd, and reads from it, can differ between versions.
BY_VERSION := $(patsubst %,tests/agent/test_%.py,versions invalidation counting stale tracing)
# The other tests of that folder need no cluster, so they can run while its API server is away.
INSTALLATIONS := tests/install/test_installation.py

.NOTPARALLEL:
.PHONY: help demo test lint test-local test-unit test-vcl test-api test-agent test-varnish7 test-applications test-cluster test-install bench up down image setup setup-cluster versions

help:
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/make \1\t\2/p' Makefile | expand -t 24

demo: up ## Put a small site behind a three-pod cache, and show a miss, a hit, a purge and the fresh page
	@$(RUN) examples/demo/run.sh
	@echo "The cache is still running. Look around with '$(RUN) kubectl get pods -n demo'; stop it with 'make down'."

test: ## Run every check and every test, and print each stage's time
	@.ci/stages

lint: setup ## ruff, mypy, import-linter, ansible-lint and actionlint
	ruff check
	ruff format --check
	MYPYPATH=operator:plugins/plugin_utils:molecule mypy -p shellac -p _shellac -p providers
	MYPYPATH=.cache/collections mypy --cache-dir .mypy_cache/plugins -p ansible_collections.shellac.varnish.plugins
	lint-imports --no-logo
	ansible-lint </dev/null
	actionlint

test-local: test-unit test-vcl test-api test-agent ## The tests that need no cluster

test-unit: setup
	$(NICE) pytest --numprocesses 2 --dist loadfile --timeout 900 tests/unit

test-vcl test-api: test-%: setup
	pytest $(SIDE_BY_SIDE) tests/$*

test-agent: setup
	pytest $(WITH_PODS) tests/agent

test-varnish7: setup ## tests/vcl and a few agent tests on Varnish 7.7. SHELLAC_TEST_VARNISH chooses for any test
	SHELLAC_TEST_VARNISH=7.7 pytest $(WITH_PODS) $(BY_VERSION) tests/vcl --deselect tests/vcl/test_many_rules.py

test-applications: setup ## Real Plone, WordPress, Next.js, Django and MediaWiki behind three pods, by their guides
	pytest $(SIDE_BY_SIDE) tests/applications

test-cluster: setup up ## The molecule scenarios, which run tests/cluster
	NO_COLOR=1 $(RUN) molecule test --all --no-command-borders </dev/null

test-install: setup up ## Fresh installations, the Containerfile and Galaxy's checks, and outages of the API server and a node
	pytest --numprocesses 3 $(INSTALLATIONS)
	$(RUN) pytest tests/cluster/outage & \
		pytest $(SIDE_BY_SIDE) --ignore $(INSTALLATIONS) tests/install; status=$$?; wait $$! && exit $$status

bench: setup ## Run every benchmark, or those named in BENCH="hits scrape"
	@python -m bench $(BENCH)

up: setup-cluster ## Start the local cluster, or bring its images up to date with the checkout
	@$(PROVIDERS) up

down: ## Stop the local cluster, and check that it left nothing behind
	@if [ -e .venv/installed-cluster ]; then $(PROVIDERS) down; fi

image: setup-cluster ## Build the image of the operator and the agent
	@$(PROVIDERS) image

setup: ## Install everything that the tests need
	@.ci/setup all

versions: setup-cluster ## Move .ci/versions.txt and the list of crawlers to the newest releases
	uv pip compile --quiet --system-certs --upgrade --universal --python-version 3.11.2 --all-extras --no-annotate \
		--custom-compile-command 'make versions' --output-file .ci/versions.txt pyproject.toml
	uv pip compile --quiet --system-certs --upgrade --python-version 3.11 --no-annotate \
		--custom-compile-command 'make versions' --output-file .ci/galaxy-tools.txt .ci/galaxy-tools.in
	.ci/setup all
	.ci/crawlers >plugins/plugin_utils/_shellac/vcl/crawlers.json

setup-cluster:
	@.ci/setup cluster
