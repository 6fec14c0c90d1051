# A tag vX.Y.Z gives a draft release with the wheels, the standalone binaries and their checksums.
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
  test:
    uses: ./.github/workflows/ci.yml

  package:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: windows-2022, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install --no-self-update --profile minimal "$RUSTUP_TOOLCHAIN"
      - if: runner.os == 'Windows'
        run: pip install -r tools/package-requirements.txt
      - run: tools/package ${{ matrix.target }}
      - name: Install the wheel, and try it
        run: |
          pip install --no-index --find-links dist cuwhy
          (cuwhy explain crates/cuwhy/tests/cases/host.too-new/real-gcc14-nvcc.log || true) | grep -F host.too-new
          [[ $GITHUB_REF_TYPE != tag || $(cuwhy --version) == "cuwhy ${GITHUB_REF_NAME#v}" ]]
      - name: Start the standalone binary on glibc 2.17
        if: runner.os == 'Linux'
        run: docker run --rm --volume "$PWD/dist:/dist" centos:7 "/dist/cuwhy-linux-$(uname -m)" --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: [test, package]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum cuwhy* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes cuwhy* SHA256SUMS
