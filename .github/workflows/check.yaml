name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  MAKEFLAGS: -j3

jobs:
  package:
    name: ${{ matrix.os }}, R ${{ matrix.r }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest, ubuntu-latest]
        r: [release]
        include:
          - {os: ubuntu-latest, r: oldrel-1}
          - {os: ubuntu-latest, r: devel, http-user-agent: release}
    steps:
      - uses: actions/checkout@v4
      - uses: r-lib/actions/setup-pandoc@v2
      - uses: r-lib/actions/setup-r@v2
        with:
          r-version: ${{ matrix.r }}
          http-user-agent: ${{ matrix.http-user-agent }}
          use-public-rspm: true
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          extra-packages: any::rcmdcheck
      - uses: r-lib/actions/check-r-package@v2

  # The oldest R that DESCRIPTION declares. Many suggested packages need a newer one, so this job
  # installs only what runs the tests and builds the vignettes.
  oldest:
    name: ubuntu-latest, R 4.1
    runs-on: ubuntu-latest
    timeout-minutes: 90
    env:
      _R_CHECK_FORCE_SUGGESTS_: false
    steps:
      - uses: actions/checkout@v4
      - uses: r-lib/actions/setup-pandoc@v2
      - uses: r-lib/actions/setup-r@v2
        with:
          r-version: '4.1'
          use-public-rspm: true
      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          dependencies: '"hard"'
          extra-packages: any::rcmdcheck, any::testthat, any::withr
          needs: vignettes
      - uses: r-lib/actions/check-r-package@v2

  enhances:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: r-lib/actions/setup-r@v2
        with:
          use-public-rspm: true
      - run: bash tools/test-enhances.sh
