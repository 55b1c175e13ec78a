name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

env:
  CARGO_INCREMENTAL: "0"
  RUST_BACKTRACE: "1"
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  # The only place where UIA's patterns and cache requests, and all else in
  # xtask/wine-gaps.txt, run.
  windows:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2022, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: pwsh
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust
        run: rustup toolchain install $env:RUSTUP_TOOLCHAIN --profile minimal --component clippy,rustfmt
      - name: Make room for the fixture windows
        run: Set-DisplayResolution -Width 1920 -Height 1080 -Force
      - run: cargo xtask test
      - run: cargo xtask demo
        if: ${{ !cancelled() }}
      - run: cargo xtask lint
        if: ${{ !cancelled() }}

  # The only place where the macOS back end is linked, and where it runs.
  macos:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-14, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: cargo xtask test
      - run: cargo run -- check --json check.json
        if: ${{ !cancelled() }}
        env:
          DESKREIN_APPROVE_CALLERS: "false"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: check-${{ matrix.os }}
          path: check.json
      - run: cargo xtask lint
        if: ${{ !cancelled() }}

  linux:
    runs-on: ubuntu-24.04
    container:
      image: rust:1.95.0-bookworm
      # Chromium and the X server need more shared memory than a container has by default.
      options: --init --shm-size 2g
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - name: Trust the checkout, which another user owns
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: rustup component add clippy rustfmt
      - run: bash .ci/run
