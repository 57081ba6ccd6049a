name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The upgrade tests build earlier releases.
          fetch-depth: 0
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      # For act, gitea, glab, tea and the toolchains of other platforms.
      - uses: mamba-org/setup-micromamba@v2
      - name: Install the tools
        run: |
          rustup toolchain install 1.95 --profile minimal --component clippy,rustfmt
          rustup default 1.95
          sudo apt-get update
          sudo apt-get install --yes shellcheck tmux
          go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.7
          echo "$HOME/go/bin" >>"$GITHUB_PATH"
      - name: Allow the namespaces in which the agents run offline
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Install Rust
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - name: Install Maestro with the system's own tools, and see the gate at work
        run: installer/install.sh --host claude
      - name: Test, with the GNU tools that the tests' shell snippets use
        run: |
          brew install bash coreutils findutils gnu-sed
          for formula in coreutils findutils gnu-sed; do
            PATH=$(brew --prefix "$formula")/libexec/gnubin:$PATH
          done
          cargo test --locked --no-fail-fast
