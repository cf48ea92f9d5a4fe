---
argument_specs:
  main:
    short_description: Reconcile Websites, for the operator
    options:
      manifest:
        description: The folder in which the operator has put the Websites.
        type: path
        required: true
      operator_run:
        description: The file in which the operator describes the run.
        type: path
        required: true
