-- The public tables that are irregular, and what the others need. Those are generated from
-- common/schema/tables.cc, which has the columns of these too.
-- Of several versions of a fact, the last holds.

CREATE VIEW sessions AS
SELECT session, name, owner, job, state, command, make_timestamp(started_at_ns // 1000) AS started_at,
       duration_ns, exit_code, coalesce(tags, map([]::VARCHAR[], []::VARCHAR[])) AS tags, format
FROM snapshot.sessions
LEFT JOIN (SELECT session, map(list(key ORDER BY key), list(value ORDER BY key)) AS tags
           FROM snapshot.tags GROUP BY session) USING (session);

CREATE VIEW snapshot.ranks AS
SELECT source, process, arg_max(rank, version) AS rank FROM stored.processes GROUP BY source, process;

-- Windows are cut where retention has deleted records, so that this time does not read as idle.
CREATE VIEW windows AS
SELECT session, process, greatest(w.start_ns, kept_from_ns) AS start_ns,
       max(end_ns) - greatest(w.start_ns, kept_from_ns) AS duration_ns
FROM stored.windows w JOIN snapshot.sources USING (source)
GROUP BY session, process, w.start_ns, kept_from_ns
HAVING coalesce(max(end_ns) > kept_from_ns, true);

-- DuckDB estimates an inner join of two files as their product, and would then hash every kernel instead of these
-- few rows. So this is a LEFT JOIN, and the OFFSET keeps a filter from turning it into an inner one.
CREATE VIEW snapshot.shapes AS
FROM stored.shapes LEFT JOIN stored.kernel_names USING (kernel_name) OFFSET 0;

-- Occupancy is worked out once for each launch shape and kind of SM, and a row only looks it up.
CREATE VIEW kernels AS
SELECT session, process, host, rank, device, context, stream, correlation, graph, graph_node,
       start_ns, duration_ns, name, short_name, mangled_name, grid_x, grid_y, grid_z, block_x,
       block_y, block_z, registers, static_shared_bytes, dynamic_shared_bytes,
       configured_shared_bytes, coalesce(occupancy_ppm / 1e6, occupancies[models[device]]) AS occupancy,
       local_bytes_per_thread, unfinished,
       coalesce(shared_bytes, static_shared_bytes + dynamic_shared_bytes) AS shared_bytes,
       estimated_occupancy_ppm / 1e6 AS estimated_occupancy,
       is_named_so OR is_tagged(session, short_name)
         OR has_arguments(launch_key(k.source, k.process, k.stream, k.start_ns)) AS is_communication
FROM stored.kernels k
JOIN (SELECT *, communicates(name, short_name) AS is_named_so,
             list_transform(getvariable('sm_models'), lambda sm: occupancy_of(
               sm, threads, registers, block_bytes, configured_shared_bytes)) AS occupancies
      FROM (SELECT *, block_x::DOUBLE * block_y * block_z AS threads,
                   coalesce(shared_bytes, static_shared_bytes::DOUBLE + dynamic_shared_bytes) AS block_bytes
            FROM snapshot.shapes)) USING (shape)
JOIN (SELECT *, getvariable('sm_models_of_sources')[source] AS models FROM snapshot.sources) USING (source)
LEFT JOIN snapshot.ranks USING (source, process);

CREATE VIEW snapshot.labels AS
SELECT session, process, kind, id, arg_max(name, version) AS name
FROM stored.labels JOIN snapshot.sources USING (source)
GROUP BY session, process, kind, id;

CREATE VIEW threads AS
SELECT session, process, id AS thread, name FROM snapshot.labels WHERE kind = 'thread';

CREATE VIEW streams AS
SELECT session, process, id AS stream, name FROM snapshot.labels WHERE kind = 'stream';

CREATE VIEW snapshot.stacks AS
SELECT session, process, stack, arg_max(frames, version) AS frames, arg_max_null(forward_stack, version) AS forward_stack
FROM stored.stacks JOIN snapshot.sources USING (source)
GROUP BY session, process, stack;

CREATE VIEW snapshot.symbols AS
SELECT DISTINCT ON (session, process, frame) session, process, frame, language, function, file, line, library
FROM stored.symbols JOIN snapshot.sources USING (source) ORDER BY version DESC;

CREATE VIEW stacks AS SELECT session, process, stack, forward_stack FROM snapshot.stacks;

-- A frame whose symbol was in a lost batch keeps its place, with NULL in the other columns.
CREATE VIEW frames AS
SELECT session, process, stack, depth, language, function, file, line, library
FROM (SELECT session, process, stack, unnest(range(len(numbers))) AS depth, TRY_CAST(unnest(numbers) AS BIGINT) AS frame
      FROM (SELECT *, string_split(frames, ',') AS numbers FROM snapshot.stacks WHERE frames <> ''))
LEFT JOIN snapshot.symbols USING (session, process, frame);

CREATE VIEW losses AS
SELECT session, process, cause, max(records) AS records
FROM stored.losses JOIN snapshot.sources USING (source)
GROUP BY session, source, process, cause;

-- An agent's later note replaces its earlier one. An imported source may be several files, with notes for each.
CREATE VIEW notes AS
SELECT session, process, severity, code, message
FROM stored.notes JOIN snapshot.sources USING (source) JOIN (SELECT session, format FROM snapshot.sessions) USING (session)
QUALIFY row_number() OVER (PARTITION BY source, process, code, if(format IS NULL, NULL, message) ORDER BY version DESC) = 1
UNION ALL
SELECT session, NULL, severity, code, message FROM snapshot.notes;

-- Each process's latest list of what it has begun and not ended, which was true at `until_ns`.
CREATE VIEW snapshot.open_work AS
WITH latest AS (
  SELECT source, process, max(listing) AS listing, max(end_ns) AS until_ns FROM stored.open_work GROUP BY ALL
)
SELECT session, host, process, version, kind, w.name, thread, device, stream, launches, start_ns, until_ns
FROM stored.open_work w JOIN latest USING (source, process, listing) JOIN snapshot.sources USING (source)
WHERE kind IS NOT NULL AND session IN (SELECT session FROM snapshot.sessions WHERE state IN ('running', 'interrupted'));

-- A row with no duration is counted, and is in none of the other figures.
CREATE MACRO duration_stats(duration) AS {
  'total_ns': sum(duration),
  'count': count(*),
  'mean_ns': round(avg(duration))::BIGINT,
  'median_ns': round(median(duration))::BIGINT,
  'min_ns': min(duration),
  'max_ns': max(duration),
  'stddev_ns': CASE WHEN count(duration) = 1 THEN 0 ELSE round(stddev_samp(duration))::BIGINT END
};

-- The partition changes no share. Without one, DuckDB can fail at random (its issue 22352).
CREATE MACRO share_of(part) AS part / nullif(sum(part) OVER (PARTITION BY part IS NULL), 0);
