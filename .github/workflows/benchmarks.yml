# Fails a pull request that makes a benchmark slower than its base.
name: Benchmarks

on: pull_request

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update -qq && apt-get install -y -qq --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
      - run: tools/install-packages packages.txt bench/packages.txt
      # HEAD merges the pull request into its base, which is therefore the first parent.
      - run: git config --global --add safe.directory "$PWD" && bench/gate.py HEAD^1
