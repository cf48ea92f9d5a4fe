"""The operator: it maps kinds to playbooks, queues changes and runs the playbooks. It knows no Varnish.

watches ─▶ index ─▶ controller ─▶ batches ─▶ runner ─▶ ansible-runner ─▶ fork client ─▶ fork server ─▶ playbook
                        ▲
membership ─▶ sharding ─┘

The controller asks `drift` whether anything differs and `schedule` what is due, and gives outcomes to `reporting`.
`replica` puts the parts together, with the admission webhooks and the metrics beside them.
"""
