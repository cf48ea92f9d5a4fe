---
requires_ansible: ">=2.19.0,<2.23.0"
action_groups:
  all:
    - advice_info
    - backend
    - cache
    - cache_info
    - invalidate
    - maintenance
    - operator
    - operator_result
    - restart
    - rollback
    - support_bundle
    - url_info
    - varnishlog_info
    - warm
    - website
