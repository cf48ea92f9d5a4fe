name: Test
on:
  pull_request:
  push:
    branches: [main]
  workflow_call:
permissions:
  contents: read

jobs:
  test:
    # The gate.
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the installation tests clone the checkout
          persist-credentials: false
      - run: sudo apt-get remove -y 'mysql-*-core-*'  # the runner's MySQL conflicts with MariaDB
      - run: sudo .ci/run

  kind:
    # It has never been run, so it holds up no merge and no release.
    continue-on-error: true
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: sudo apt-get remove -y 'mysql-*-core-*'
      - run: sudo SHELLAC_PROVIDER=kind make demo test-cluster
