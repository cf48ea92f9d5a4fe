"""The operator: it maps kinds to playbooks, queues changes and runs the playbooks. It knows no Varnish.

watches ─▶ controller ─▶ batches ─▶ runner ─▶ ansible-runner ─▶ fork client ─▶ fork server ─▶ playbook
               ▲
membership ─▶ sharding

`replica` puts the parts together, with the admission webhooks and the metrics beside them.
"""
