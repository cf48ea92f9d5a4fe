import subprocess
import sys

RUN = """
import jinja2
from shellac.shim.running.fork_server import warm_up

warm_up()
from ansible_collections.shellac.varnish.plugins.plugin_utils._shellac.vcl.render import _environment

del jinja2.Environment.compile
print(_environment().get_template("main.vcl.j2").name)
"""


def test_a_run_does_not_compile_the_templates_of_the_vcl():
    done = subprocess.run([sys.executable, "-c", RUN], input="", capture_output=True, text=True, check=False)
    assert (done.stdout, done.returncode) == ("main.vcl.j2\n", 0), done.stderr
