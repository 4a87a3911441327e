name: Release

# A tag drafts a release with the wheels and the source package. A run by hand only builds them.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: linux-x86_64
            runner: ubuntu-24.04
            container: quay.io/pypa/manylinux_2_28_x86_64
            flags: --sdist
          - name: linux-aarch64
            runner: ubuntu-24.04-arm
            container: quay.io/pypa/manylinux_2_28_aarch64
          - name: macos-arm64
            runner: macos-15
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95.0
      - if: matrix.container
        run: |
          echo /opt/python/cp311-cp311/bin >> "$GITHUB_PATH"
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - if: ${{ !matrix.container }}
        uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: scripts/build-wheel ${{ matrix.flags }} target/dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: target/dist/
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --title "$GITHUB_REF_NAME"
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
