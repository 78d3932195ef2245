# Pushing a tag such as v0.1.0 drafts a release with a binary and a .vsix for each platform.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked cargo-deny && cargo deny check

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-22.04 }
          - { platform: linux-arm64, runner: ubuntu-22.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      PLATFORM: ${{ matrix.platform }}
      CARGO_PROFILE_RELEASE_STRIP: "true"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: npm ci && npm run package -- --target "$PLATFORM"
        working-directory: vscode-extension
      - run: target/release/speclens check tests/examples/counter.smt2
      - if: runner.os != 'Windows'
        run: target/release/speclens learn tests/examples/map.rs
      - name: Collect the files
        run: |
          name=speclens-$GITHUB_REF_NAME-$PLATFORM
          mkdir -p "release" "$name/completions"
          cp target/release/speclens README.md LICENSE-* "$name"
          for shell in bash fish zsh powershell; do
            target/release/speclens completions "$shell" >"$name/completions/speclens.$shell"
          done
          tar -czf "release/$name.tar.gz" "$name"
          cp target/speclens.vsix "release/$name.vsix"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: release

  publish:
    needs: [audit, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
