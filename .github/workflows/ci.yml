# Checked with actionlint. It has not been run.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      # The tests look for processes that are left over, so orphans must be reaped. Chromium needs shared memory.
      options: --init --shm-size=1g
    timeout-minutes: 90
    steps:
      # Without git, the checkout would be a plain folder, and the scripts list their files with git.
      - run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/run

  package:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    # What is built here needs this glibc, 2.36, or a later one.
    container: debian:12
    timeout-minutes: 45
    steps:
      - run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git python3-venv
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: scripts/setup
      - name: Build the wheel
        run: |
          python3 -m venv /tmp/venv
          /tmp/venv/bin/pip wheel --wheel-dir dist .
      - name: Test the wheel, and take the command from it
        run: |
          /tmp/venv/bin/pip install --no-index --find-links dist amdgpu-rs
          test "$(/tmp/venv/bin/amdgpu-rs --version)" = "amdgpu-rs ${GITHUB_REF_NAME#v}"
          /tmp/venv/bin/amdgpu-rs setup clang++-22
          # An artifact loses a file's mode, and an archive keeps it.
          tar -czf "dist/amdgpu-rs-${GITHUB_REF_NAME#v}-x86_64-linux.tar.gz" LICENSE -C /tmp/venv/bin amdgpu-rs
      - uses: actions/upload-artifact@v4
        with:
          name: amdgpu-rs-${{ github.ref_name }}
          path: dist
          if-no-files-found: error
