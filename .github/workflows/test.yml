# The README's tests, and the release as stock `deno compile` builds it. Tests that need a program
# which the runner lacks are skipped; .ci/run installs those programs.
name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test-and-build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, architecture: x86_64 }
          - { runner: ubuntu-24.04-arm, architecture: aarch64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      ARCHITECTURE: ${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@v4
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.6
      - run: deno install --frozen
      - run: deno task check
      - run: deno task test

      - name: Build the release by the stock route
        shell: bash
        run: |
          sudo apt-get update && sudo apt-get install -y rpm
          deno task release | tee release.log
          grep "for $ARCHITECTURE by stock Deno" release.log
      - name: Run the black-box tests on the binary
        run: |
          TOPO_BINARY=$(echo dist/release/topo-*-linux-"$ARCHITECTURE") \
            deno task test --filter "[binary]"
      - uses: actions/upload-artifact@v4
        with:
          name: topo-${{ matrix.architecture }}
          path: dist/release
