-- docs/database.md explains this schema. The views at the end are its public face.

PRAGMA application_id = 0x57564741; -- "WVGA"
PRAGMA user_version = 1;

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    info TEXT NOT NULL, -- JSON: how the run was made
    statuses TEXT NOT NULL, -- JSON: rows by status
    stamp INTEGER NOT NULL, -- nanoseconds since 1970; the newest run with a label is the one that it names
    label TEXT GENERATED ALWAYS AS (json_extract(info, '$.label')),
    commit_id TEXT GENERATED ALWAYS AS (json_extract(info, '$.commit.id')),
    awaits_shards INTEGER NOT NULL
);
CREATE INDEX runs_by_label ON runs (label) WHERE label IS NOT NULL;
CREATE INDEX runs_by_commit ON runs (commit_id) WHERE commit_id IS NOT NULL;
CREATE INDEX runs_awaiting_shards ON runs (id) WHERE awaits_shards;

-- A name for each recording that holds in every database, so that a merge knows what it has already.
CREATE TABLE recordings (
    uid TEXT PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX recordings_by_run ON recordings (run);

-- One suite on one target.
CREATE TABLE lanes (
    id INTEGER PRIMARY KEY,
    suite TEXT NOT NULL,
    target TEXT NOT NULL,
    UNIQUE (suite, target)
);

-- One kernel of a lane.
CREATE TABLE series (
    id INTEGER PRIMARY KEY,
    lane INTEGER NOT NULL REFERENCES lanes,
    kernel TEXT NOT NULL,
    UNIQUE (lane, kernel)
);

-- What a kernel gave, stored once however many runs gave the same.
CREATE TABLE results (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    body TEXT NOT NULL -- JSON, as `wavegauge show` prints a result
);

-- The results of one lane in one run, stored once however many runs gave the same. A part never changes.
CREATE TABLE parts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    lane INTEGER NOT NULL REFERENCES lanes,
    digest BLOB NOT NULL UNIQUE,
    members BLOB NOT NULL -- MessagePack: the gaps between its results' ids; `changes` says the same, more slowly
);
CREATE INDEX parts_by_lane ON parts (lane);

CREATE TABLE run_parts (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    lane INTEGER NOT NULL,
    part INTEGER NOT NULL,
    PRIMARY KEY (run, lane)
) WITHOUT ROWID;
CREATE INDEX run_parts_by_lane ON run_parts (lane, run, part);

-- A kernel has this result, or none, in this part and in the later parts of its lane up to its next change.
CREATE TABLE changes (
    series INTEGER NOT NULL,
    part INTEGER NOT NULL,
    result INTEGER,
    PRIMARY KEY (series, part)
) WITHOUT ROWID;

-- What a trend needs of a part, so that drawing one reads no results.
CREATE TABLE totals (
    lane INTEGER NOT NULL,
    metric TEXT NOT NULL,
    part INTEGER NOT NULL,
    total BLOB NOT NULL,
    PRIMARY KEY (lane, metric, part)
) WITHOUT ROWID;

-- Code objects, launches and buffers, by BLAKE3 hash.
CREATE TABLE blobs (
    digest BLOB NOT NULL UNIQUE,
    zstd BLOB NOT NULL
);

-- What the harness may reuse. It can be emptied at any time.
CREATE TABLE cache (
    key BLOB NOT NULL UNIQUE,
    value BLOB NOT NULL
);

CREATE VIEW run_list AS
SELECT id AS run, label, commit_id,
    json_extract(info, '$.commit.subject') AS subject,
    json_extract(info, '$.compiler') AS compiler,
    json_extract(info, '$.model') AS model,
    datetime(json_extract(info, '$.time'), 'unixepoch') AS recorded,
    info
FROM runs;

CREATE VIEW run_results AS
SELECT run_parts.run, lanes.suite, series.kernel, lanes.target,
    json_extract(results.body, '$.status') AS status,
    json_extract(results.body, '$.message') AS message,
    json_extract(results.body, '$.metrics') AS metrics,
    json_extract(results.body, '$.samples') AS samples
FROM lanes
JOIN series ON series.lane = lanes.id
JOIN run_parts ON run_parts.lane = lanes.id
CROSS JOIN results ON results.id = (
    SELECT result FROM changes WHERE changes.series = series.id AND changes.part <= run_parts.part
    ORDER BY changes.part DESC LIMIT 1
);

CREATE VIEW run_figures AS
SELECT run, suite, kernel, target, status, figure.key AS metric, figure.value AS value
FROM run_results, json_each(run_results.metrics) AS figure;

CREATE VIEW run_samples AS
SELECT run, suite, kernel, target, status, sampled.key AS metric, sample.value AS value
FROM run_results, json_each(run_results.samples) AS sampled, json_each(sampled.value) AS sample;
