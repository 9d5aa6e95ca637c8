# Fills in a range of history on eight machines, and adds it to the database that gate.yml keeps.
# Copy it to .github/workflows/ in the compiler's repository, and start it on main.
name: wavegauge backfill

on:
  workflow_dispatch:
    inputs:
      range:
        description: The commits, as A..B
        required: true
      every:
        description: Take every Nth commit
        default: "1"

permissions:
  contents: read

env:
  # These three are as in gate.yml.
  WAVEGAUGE_SOURCE: https://example.org/wavegauge.git
  WAVEGAUGE_MAIN_BRANCH: main
  BUILD: >-
    cmake -S llvm -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DLLVM_TARGETS_TO_BUILD=AMDGPU
    && ninja -C build llc opt llvm-objdump

defaults:
  run:
    shell: bash

jobs:
  shard:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Install
        run: |
          sudo apt-get update
          sudo apt-get install --yes clang llvm ninja-build
          cargo install --locked --git "$WAVEGAUGE_SOURCE"

      - uses: actions/cache/restore@v4
        with:
          path: wavegauge.db
          key: wavegauge-db-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wavegauge-db-

      - name: Backfill
        # Short of the job's six hours, so that what was finished is uploaded.
        timeout-minutes: 330
        env:
          RANGE: ${{ inputs.range }}
          EVERY: ${{ inputs.every }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          wavegauge backfill "$RANGE" --every "$EVERY" --shard "$SHARD" --build "$BUILD" --llvm build

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: wavegauge.db
          overwrite: true

  merge:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    concurrency: wavegauge-main
    steps:
      - name: Install
        run: |
          cargo install --locked --git "$WAVEGAUGE_SOURCE"

      - uses: actions/cache/restore@v4
        with:
          path: wavegauge.db
          key: wavegauge-db-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: wavegauge-db-

      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards

      - name: Merge
        run: |
          wavegauge merge shards/*/wavegauge.db
          wavegauge changes --format markdown | tee -a "$GITHUB_STEP_SUMMARY"

      - uses: actions/cache/save@v4
        with:
          path: wavegauge.db
          key: wavegauge-db-${{ github.run_id }}-${{ github.run_attempt }}

      - uses: actions/upload-artifact@v4
        with:
          name: wavegauge-${{ github.run_attempt }}
          path: wavegauge.db
