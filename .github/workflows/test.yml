name: test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        target: ${{ fromJSON(contains(fromJSON('["schedule", "workflow_dispatch"]'), github.event_name) && '["test", "test-newest", "test-lowest"]' || '["test", "test-newest"]') }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ matrix.target }}-${{ hashFiles('constraints.txt') }}
      - if: matrix.target == 'test'
        run: make test
      # Here torch too is the newest or the lowest, as a CPU build.
      - if: matrix.target != 'test'
        run: make ${{ matrix.target }} TORCH_PIN=--torch-backend=cpu
