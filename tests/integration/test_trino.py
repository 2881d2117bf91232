"""`query --engine trino`, and Trino's own clients."""

import base64
import json

from harness import STEPS, wait_until
from pool import PoolTest
from sample_databases import nsys_stack_tables, write_database
from services import ServiceError, TrinoError, run
from test_keeping import WithSample

TRINO = ("--engine", "trino")


class OnTrino(WithSample, PoolTest):
    """One test, since Trino is slow to start."""

    def refusal(self, sql):
        return self.kernwire("query", "--all", *TRINO, sql, status=1).stderr

    def test_it(self):
        self.assertIn("--trino", self.refusal("SELECT 1"))
        self.trino = self.start_trino()
        for check in (self.every_table_is_as_in_duckdb, self.values_of_every_kind_arrive, self.only_listed_files_count,
                      self.private_sessions_stay_private, self.users_need_their_passwords,
                      self.a_missing_file_is_an_error, self.bad_statements_are_refused):
            with self.subTest(check.__name__):
                check()
        self.assertEqual(self.catalogue_column("SELECT reader FROM snapshots WHERE reader <> ''"), [])

    def every_table_is_as_in_duckdb(self):
        # The sample's release had no stacks and no CPU samples.
        self.kernwire("import", write_database(self.folder / "stacks.sqlite", nsys_stack_tables()))
        wait_until(lambda: self.rows("SELECT count(*) FROM cpu_samples", "--all", *TRINO) != [(0,)], "sealing")
        tables = sorted(row[0] for row in self.rows("SHOW TABLES", "--all"))
        self.assertEqual(sorted(row[0] for row in self.rows("SHOW TABLES;", "--all", *TRINO)), tables)
        for table in tables:
            ours, theirs = (sorted(map(json.dumps, self.query(f"SELECT * FROM {table}", "--all", *engine)))
                            for engine in ((), TRINO))
            self.assertTrue(ours, table)
            self.assertTrue(ours == theirs, (table, sorted(set(ours) ^ set(theirs))[:4]))

    def values_of_every_kind_arrive(self):
        sql = """SELECT 9223372036854775807 AS a, CAST(0.1 AS DOUBLE) AS b, 1.50 AS c, 'é"\n' AS d, true AS e, NULL AS f,
                        ARRAY[1, NULL] AS g, TIMESTAMP '2026-01-02 03:04:05.600' AS h, CAST('NaN' AS DOUBLE) AS i"""
        ours, theirs = (self.kernwire("query", "--all", "--format", "json", *engine, sql).stdout for engine in ((), TRINO))
        self.assertEqual(theirs, ours)
        self.assertEqual(self.kernwire("query", "--all", "--format", "csv", *TRINO, "SELECT 1 AS a WHERE false").stdout.split(), ["a"])

    def only_listed_files_count(self):
        count = "SELECT count(*) FROM kernels"
        key = self.catalogue_column("SELECT key FROM segment_files WHERE table_name = 'kernels'")[0]
        folder = self.prefix + key.rpartition("/")[0]
        self.minio.put(f"{folder}/999999998.parquet", self.minio.get(self.prefix + key))
        self.minio.put(f"{folder}/999999999.parquet", b"PAR1, and then nothing of the kind")
        self.assertEqual(self.rows(count, "--all", *TRINO), self.rows(count, "--all"))
        self.assertEqual(self.rows(count, "--session", "output", *TRINO), [(1,)])

    def private_sessions_stay_private(self):
        self.profile(STEPS, "launch:other", "sync", options=["--private", "--name", "secret"])
        self.profile(STEPS, "other:2", options=["--name", "open"])
        count = "SELECT count(*) AS n FROM kernels WHERE name = 'other'"
        self.assertEqual(self.rows(count, "--all", *TRINO), [(3,)])
        self.assertEqual(self.query(count, "--all", *TRINO, env={"KERNWIRE_TOKEN": self.token("read", "bob")}), [{"n": 2}])
        wait_until(lambda: self.trino.query("SELECT state FROM sessions WHERE name = 'open'") == [("finished",)],
                   "the standing snapshot")
        self.assertEqual(self.trino.query(count), [(2,)])
        self.assertRaisesRegex(TrinoError, "PERMISSION_DENIED", self.trino.query, "SELECT * FROM kernwire.stored.kernels")

    def users_need_their_passwords(self):
        admin = {"X-Trino-User": self.trino.admin}
        wrong = {"Authorization": "Basic " + base64.b64encode(f"{self.trino.admin}:wrong".encode()).decode()}
        for headers in (admin, {**admin, **wrong}):
            self.assertEqual(self.trino.http("POST", "/v1/statement", b"SELECT 1", headers)[0], 401)
        for user, other in (("ada", self.trino.admin), ("ada", "kernwire-1"), ("kernwire", self.trino.admin)):
            self.assertRaisesRegex(ServiceError, "cannot impersonate", self.trino.query, "SELECT 1", user, other)
        listening = [line for line in run(["ss", "-Hltnp"]).splitlines() if f"pid={self.trino.pid}," in line]
        self.assertEqual([line.split()[3].rpartition(":")[2] for line in listening], [str(self.trino.port)])

    def a_missing_file_is_an_error(self):
        session = self.profile(STEPS, "work:3", options=["--name", "damaged"])
        count = "SELECT count(*) FROM kernels"
        direct = f"{count} WHERE session = '{session}'"
        wait_until(lambda: self.trino.query(direct) == [(3,)], "the standing snapshot")
        # Compaction is over once the session has one segment.
        wait_until(lambda: self.catalogue_column(
            f"SELECT count(DISTINCT segment) FROM segment_files WHERE key LIKE '%={session}/%'") == ["1"], "compaction")
        for table in ("kernels", "kernel_names"):
            (key,) = self.catalogue_column(f"SELECT key FROM segment_files WHERE key LIKE '{table}/session={session}/%'")
            wait_until(lambda: (f"{self.store}/{key}",) in self.trino.query(
                "SELECT path FROM snapshot.files", self.trino.admin), "the standing snapshot")
            kept = self.minio.get(self.prefix + key)
            self.minio.delete(self.prefix + key)
            cause = f"{self.store}/{key} is missing from the bucket"
            # With no other file to read, and among others.
            self.assertIn(cause, self.kernwire("query", "--session", session, *TRINO, count, status=1).stderr)
            self.assertIn(cause, self.refusal("SELECT name, sum(duration_ns) FROM kernels GROUP BY 1"))
            self.assertRaisesRegex(TrinoError, cause, self.trino.query, count)
            others = f"{count} WHERE session <> '{session}'"
            self.assertEqual(self.rows(others, "--all", *TRINO), self.rows(others, "--all"))
            self.minio.put(self.prefix + key, kept)
        self.assertEqual(self.trino.query(direct), [(3,)])

    def bad_statements_are_refused(self):
        self.assertIn("kernls", self.refusal("SELECT * FROM kernls"))
        self.assertIn("empty", self.refusal(" ;"))
        for sql in ("SELECT * FROM kernwire.stored.kernels", "SELECT * FROM kernwire_catalogue.public.trino_sessions",
                    "DROP VIEW kernels", "CREATE TABLE t AS SELECT 1 AS a"):
            self.assertIn("Access Denied", self.refusal(sql))
