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
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the installation tests clone the checkout
          persist-credentials: false
      - run: sudo apt-get remove -y 'mysql-*-core-*'  # the runner's MySQL conflicts with MariaDB
      - run: sudo .ci/run
