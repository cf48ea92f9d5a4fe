"""A real Prometheus that finds the pods of one namespace."""

import contextlib
import json
import subprocess

import requests
import yaml

from .cluster import http
from .guides import Guide
from .waiting import free_port, wait_until


def documented_job():
    return yaml.safe_load(Guide("docs/how-to/monitoring.md").yaml_block("- job_name"))[0]


@contextlib.contextmanager
def scraping(kube, namespace, jobs, folder):
    """Yields a function that runs a query."""
    address = f"127.0.0.1:{free_port()}"
    discovery = {"role": "endpoints", "kubeconfig_file": str(kube.kubeconfig), "namespaces": {"names": [namespace]}}
    config = {
        "global": {"scrape_interval": "1s"},
        "scrape_configs": [{**job, "kubernetes_sd_configs": [discovery]} for job in jobs],
    }
    (folder / "prometheus.yml").write_text(json.dumps(config))

    def query(expression):
        reply = http("GET", f"http://{address}/api/v1/query", params={"query": expression})
        assert reply.ok, reply.text
        return [each for each in reply.json()["data"]["result"] if each["value"][1] != "NaN"]

    with subprocess.Popen(["prometheus", f"--web.listen-address={address}", "--log.level=warn"], cwd=folder) as process:
        try:
            wait_until(lambda: query("up == 1"), "the first scrape", ignore=(requests.ConnectionError,))
            yield query
        finally:
            process.kill()
