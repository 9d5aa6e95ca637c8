# Records each commit of the default branch, and gates each merge request against its merge base. It needs no token.
# Include it in the compiler's .gitlab-ci.yml. Suites, targets and the policy go in wavegauge.toml.
.wavegauge:
  image: rust:latest
  variables:
    # Set this to the git address from which you install wavegauge.
    WAVEGAUGE_SOURCE: https://example.org/wavegauge.git
    WAVEGAUGE_MAIN_BRANCH: $CI_DEFAULT_BRANCH
    # It must leave llc in build/bin. An installed clang is the front end.
    BUILD: >-
      cmake -S llvm -B build -G Ninja -DCMAKE_BUILD_TYPE=Release -DLLVM_TARGETS_TO_BUILD=AMDGPU
      && ninja -C build llc opt llvm-objdump
    GIT_DEPTH: "0"
  cache:
    key: wavegauge-db
    paths: [wavegauge.db]
    # Merge requests read what the protected branch wrote.
    unprotect: true
    policy: $DATABASE_POLICY
  before_script:
    - apt-get update
    - apt-get install --yes clang cmake llvm ninja-build python3
    - cargo install --locked --git "$WAVEGAUGE_SOURCE"

wavegauge-record:
  extends: .wavegauge
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  # These jobs take turns, so that each starts from the database that the one before it saved.
  resource_group: wavegauge-db
  variables:
    DATABASE_POLICY: pull-push
  script:
    - |
      set -e
      sh -c "$BUILD"
      wavegauge run --llvm build --repo .
  artifacts:
    paths: [wavegauge.db]

wavegauge-gate:
  extends: .wavegauge
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    DATABASE_POLICY: pull
  script:
    - |
      set -eo pipefail
      sh -c "$BUILD"
      wavegauge run --llvm build --repo .
      # A merged-results pipeline tests the merge with the target's tip, so there that tip is the base.
      base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
      wavegauge remeasure
      wavegauge backfill "$base..$base" --build "$BUILD" --llvm build
      wavegauge gate --against "$base" --junit wavegauge.xml --format markdown | tee wavegauge.md
  artifacts:
    when: always
    expose_as: wavegauge
    paths: [wavegauge.md, wavegauge.db]
    reports:
      junit: wavegauge.xml
