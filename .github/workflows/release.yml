# A tag publishes. A run by hand only builds and tests.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
        python: ["3.11", "3.12", "3.13", "3.14", "3.14t", "3.15"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: rustup toolchain install 1.100 && rustup default 1.100
      - run: .ci/release wheel
      - run: .ci/release test
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.os }}-${{ matrix.python }}
          path: dist
          if-no-files-found: error

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: rustup toolchain install 1.100 && rustup default 1.100
      - if: github.ref_type == 'tag'
        run: .ci/release tag "$GITHUB_REF_NAME"
      - run: .ci/run
      - run: .ci/release sdist
      - uses: actions/upload-artifact@v7
        with:
          name: dist-source
          path: dist
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: [wheel, sdist]
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1
