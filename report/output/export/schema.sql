-- Times are nanoseconds since the start of the run. What was not collected is NULL.

CREATE TABLE report (
    json TEXT NOT NULL -- what `memtrace report --format json` gives
);

CREATE TABLE processes (
    id INTEGER PRIMARY KEY,
    pid INTEGER NOT NULL,
    rank INTEGER,
    host TEXT,
    program TEXT,
    trace TEXT NOT NULL
);

CREATE TABLE sites (
    id INTEGER PRIMARY KEY,
    label TEXT NOT NULL,
    file TEXT,
    line INTEGER,
    function TEXT,
    module TEXT,
    offset INTEGER
);

CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL REFERENCES processes,
    site INTEGER NOT NULL REFERENCES sites,
    thread INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    wait_ns INTEGER, -- the part spent waiting for earlier GPU work
    api TEXT,
    class TEXT NOT NULL,
    bytes INTEGER,
    error INTEGER NOT NULL, -- CUDA's code; 0 for success
    captured INTEGER NOT NULL, -- 1 if it only added to a graph
    nvtx_range TEXT
);

CREATE TABLE transfers (
    id INTEGER PRIMARY KEY,
    process INTEGER NOT NULL REFERENCES processes,
    site INTEGER NOT NULL REFERENCES sites,
    call INTEGER REFERENCES calls,
    device INTEGER NOT NULL,
    copies INTEGER NOT NULL, -- 1, unless timing is 'removed'
    bytes INTEGER NOT NULL,
    direction TEXT NOT NULL,
    src_kind TEXT NOT NULL,
    dst_kind TEXT NOT NULL,
    timing TEXT, -- 'gpu', 'host', or 'removed' for the sum of what the size limit removed
    stream INTEGER,
    start_ns INTEGER,
    duration_ns INTEGER,
    shares_operation INTEGER NOT NULL, -- 1 if it repeats the times of an earlier item of its batch
    gap_ns INTEGER, -- before it
    gap_cause TEXT -- the largest share
);

CREATE TABLE gap_shares (
    transfer INTEGER NOT NULL REFERENCES transfers,
    cause TEXT NOT NULL,
    ns INTEGER NOT NULL
);

CREATE TABLE kernels ( -- and memsets
    process INTEGER NOT NULL REFERENCES processes,
    site INTEGER REFERENCES sites,
    call INTEGER REFERENCES calls,
    device INTEGER NOT NULL,
    stream INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    name TEXT NOT NULL
);

CREATE TABLE paging ( -- events of managed memory
    process INTEGER NOT NULL REFERENCES processes,
    device INTEGER NOT NULL,
    start_ns INTEGER NOT NULL,
    duration_ns INTEGER,
    kind TEXT NOT NULL,
    cause TEXT,
    address INTEGER NOT NULL,
    bytes INTEGER,
    count INTEGER
);

CREATE VIEW findings AS
SELECT f.key + 1 AS position,
    json_extract(f.value, '$.rule') AS rule,
    json_extract(f.value, '$.site.label') AS label,
    json_extract(f.value, '$.count') AS count,
    json_extract(f.value, '$.cost_ns') AS cost_ns,
    json_extract(f.value, '$.saving_ns') AS saving_ns,
    json_extract(f.value, '$.bound') AS bound,
    json_extract(f.value, '$.evidence') AS evidence,
    json_extract(f.value, '$.fix') AS fix,
    json_extract(f.value, '$.caution') AS caution,
    json_extract(f.value, '$.library.file') AS library_file,
    json_extract(f.value, '$.library.line') AS library_line,
    json_extract(f.value, '$.library.function') AS library_function,
    json_extract(f.value, '$.victim.label') AS victim,
    json_extract(f.value, '$.one_time') AS one_time
FROM report, json_each(report.json, '$.findings') AS f;

CREATE VIEW fixes AS -- alternatives, whose savings do not add up
SELECT f.key + 1 AS finding, -- its position
    x.key + 1 AS position,
    json_extract(x.value, '$.id') AS id,
    json_extract(x.value, '$.text') AS text,
    json_extract(x.value, '$.caution') AS caution,
    json_extract(x.value, '$.saving_ns') AS saving_ns,
    json_extract(x.value, '$.bound') AS bound,
    json_extract(x.value, '$.needs_source') AS needs_source,
    json_extract(x.value, '$.remedy') AS remedy
FROM report, json_each(report.json, '$.findings') AS f, json_each(f.value, '$.fixes') AS x;

CREATE VIEW costs AS -- the parts of the report's cost_ns
SELECT replace(t.key, '_cost_ns', '') AS part, t.value AS cost_ns
FROM report, json_each(report.json, '$.totals') AS t
WHERE t.key GLOB '*_cost_ns';
