# Records each commit of main, and gates each pull request against its merge base. It needs no token, so forks work.
# Copy it to .github/workflows/ in the compiler's repository. Suites, targets and the policy go in wavegauge.toml.
name: wavegauge

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# Jobs on main take turns, so that each starts from the database that the one before it saved.
concurrency:
  group: wavegauge-${{ github.event.pull_request.number || 'main' }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # Set this to the git address from which you install wavegauge.
  WAVEGAUGE_SOURCE: https://example.org/wavegauge.git
  WAVEGAUGE_MAIN_BRANCH: main
  # It must leave llc in build/bin. An installed clang is the front end.
  BUILD: >-
    cmake -S llvm -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DLLVM_TARGETS_TO_BUILD=AMDGPU
    -DCMAKE_CXX_COMPILER_LAUNCHER=ccache && ninja -C build llc opt llvm-objdump

defaults:
  run:
    shell: bash

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Install
        run: |
          sudo apt-get update
          sudo apt-get install --yes ccache clang llvm ninja-build
          cargo install --locked --git "$WAVEGAUGE_SOURCE"

      - uses: actions/cache@v4
        with:
          path: ~/.cache/ccache
          key: wavegauge-ccache-${{ github.sha }}
          restore-keys: wavegauge-ccache-

      - uses: actions/cache/restore@v4
        with:
          path: wavegauge.db
          key: wavegauge-db-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wavegauge-db-

      - name: Measure
        run: |
          sh -c "$BUILD"
          wavegauge run --llvm build --repo .

      - name: Gate
        if: github.event_name == 'pull_request'
        run: |
          # This builds the merge base only if the database has no run of it with today's suites.
          base=$(git merge-base HEAD "origin/$GITHUB_BASE_REF")
          wavegauge remeasure
          wavegauge backfill "$base..$base" --build "$BUILD" --llvm build --work-dir "$RUNNER_TEMP/base"
          wavegauge gate --against "$base" --junit wavegauge.xml --format markdown | tee -a "$GITHUB_STEP_SUMMARY"

      - uses: actions/cache/save@v4
        if: github.event_name == 'push'
        with:
          path: wavegauge.db
          key: wavegauge-db-${{ github.run_id }}-${{ github.run_attempt }}

      # For `wavegauge diff` on your own machine, and as the copy that outlives the cache.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: wavegauge-${{ github.run_attempt }}
          path: |
            wavegauge.db
            wavegauge.xml
