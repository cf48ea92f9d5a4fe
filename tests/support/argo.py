"""Argo CD's health check of the GitOps example, run by Lua 5.1, which is the version that Argo CD implements."""

import subprocess

import yaml
from providers.host import CHECKOUT


def health(resource):
    """The health and its message. As in Argo CD, the script gets no string library."""
    scripts = yaml.safe_load((CHECKOUT / "examples/gitops/argocd/health.yaml").read_text())["data"]
    script = scripts[f"resource.customizations.health.{resource['apiVersion'].split('/')[0]}_{resource['kind']}"]
    program = f"""
        local check = assert(loadstring({_lua(script)}))
        local result = setfenv(check, {{obj = {_lua(resource)}, ipairs = ipairs, pairs = pairs}})()
        io.write(result.status, " ", result.message)
    """
    output = subprocess.run(["lua5.1", "-"], input=program, stdout=subprocess.PIPE, text=True, check=True).stdout
    return tuple(output.split(" ", 1))


def _lua(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"[ {_lua(key)} ] = {_lua(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ", ".join(map(_lua, value)) + "}"
    if isinstance(value, str):
        return f"[===[{value}]===]"
    return "nil" if value is None else str(value).lower()
