name: Check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        part: [lint, rust, package, sdist]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: pyproject.toml
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: rustup toolchain install 1.100 && rustup default 1.100
      - uses: Swatinem/rust-cache@v2
        with:
          key: ${{ matrix.part }}
      - run: .ci/run ${{ matrix.part }}
