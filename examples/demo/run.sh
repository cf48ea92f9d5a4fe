#!/usr/bin/env bash
# A miss, a hit, a purge and the fresh page. `make demo` runs this on the local cluster's network.
# Usage: run.sh [NAMESPACE]
set -euo pipefail
cd "$(dirname "$0")"
[ -n "${SHELLAC_NETWORK:-}" ] || { echo "error: run this with 'make demo'" >&2; exit 1; }
namespace=${1:-demo}
# These playbooks need no inventory, and one of Ansible's imports is deprecated: neither is news.
export ANSIBLE_LOCALHOST_WARNING=false ANSIBLE_INVENTORY_UNPARSED_WARNING=false PYTHONWARNINGS=ignore

step() { printf '\n==> %s\n' "$*"; }
k() { kubectl --namespace "$namespace" "$@"; }
publish() { k exec deploy/site -- sh -c "echo '$1' >/pages/index.html"; }
fetches() { k logs deploy/site | grep -c '"GET / ' || true; }
# The first tries may come before the node forwards a new Service's address.
request() {
  curl --silent --show-error --noproxy '*' --header "Host: demo.example" --max-time 30 \
    --retry 10 --retry-connrefused --retry-delay 1 "$@"
}

# get MISS|HIT PAGE: the site's own log tells a miss from a hit.
get() {
  local before page outcome=HIT
  before=$(fetches)
  page=$(request --fail "http://web-traffic.$namespace:8080/")
  [ "$(fetches)" = "$before" ] || outcome=MISS
  printf 'GET /    %-4s  %s\n' $outcome "$page"
  [ "$outcome $page" = "$1 $2" ] || { echo "error: expected a $1 with \"$2\"" >&2; exit 1; }
}
purge() { request --fail-with-body --request PURGE "http://web-invalidation.$namespace:8090/"; }

step "Starting a site with one page"
kubectl create namespace "$namespace" --dry-run=client --output yaml | kubectl apply --filename - >/dev/null
k apply --filename site.yaml
k rollout status deploy/site --timeout 5m
publish "First edition"

step "ansible-playbook shellac.varnish.deploy -e manifest=examples/demo/cache.yaml"
ansible-playbook shellac.varnish.deploy -e manifest=cache.yaml -e shellac_namespace="$namespace" </dev/null
k get pods
purge >/dev/null # forget an earlier run

step "The first request reaches the site, and the second does not"
get MISS "First edition"
get HIT "First edition"

step "The page changes, and the cache does not know yet"
publish "Second edition"
get HIT "First edition"

step "One PURGE reaches all three pods"
reply=$(purge)
echo "PURGE /  $reply"
get MISS "Second edition"
get HIT "Second edition"
echo
