"""Files that are easy to misread: windows of one worker, merged ranks, and other writers' traces."""

from harness import KernwireTest
from test_import import event, kernel, trace


def window(start, pid=40, **properties):
    """Two steps. Every window numbers its launches from 1."""
    events = []
    for step in range(2):
        time = start + 100 * step
        events += [event("user_annotation", f"ProfilerStep#{start + step}", time, 100, pid),
                   event("cuda_runtime", "cudaLaunchKernel", time + 5, 5, pid, correlation=step + 1),
                   kernel("work", time + 20, 50, correlation=step + 1)]
    return trace(*events, **properties)


class WindowsOfOneWorker(KernwireTest):
    def test_they_are_one_process_with_a_window_each(self):
        for rank in range(2):
            for name, start in (("a", 9000), ("b", 1000), ("c", 5000)):
                self.write(f"d/{name}{rank}.json", window(start, 40 + rank, distributedInfo={"rank": rank}))
        self.kernwire("import", "d")
        self.assertEqual(self.rows("SELECT pid, rank FROM processes ORDER BY process"), [(40, 0), (41, 1)])
        self.assertEqual(self.rows("SELECT start_ns, duration_ns, count(*) FROM windows GROUP BY ALL ORDER BY 1"),
                         [(0, 200_000, 2), (4_000_000, 200_000, 2), (8_000_000, 200_000, 2)])
        self.assertEqual(self.rows("SELECT k.start_ns - a.start_ns, count(*) FROM kernels k "
                                   "JOIN api_calls a USING (process, correlation) GROUP BY 1"), [(15_000, 12)])
        self.assertEqual(self.rows("SELECT state, duration_ns FROM sessions"), [("finished", 8_200_000)])
        self.assertFalse(self.notes())

    def test_other_workers_and_copies_stay_apart(self):
        rank = {"distributedInfo": {"rank": 0}}
        self.write("first.json", window(1000, host_name="a", **rank))
        for other in (window(5000, 41, host_name="a", **rank), window(5000, host_name="b", **rank),
                      window(1010, host_name="a", **rank)):
            self.write("other.json", other)
            self.kernwire("import", "first.json", "other.json")
            self.assertEqual(self.value("SELECT count(*) FROM processes"), 2)
            self.assertCountEqual(self.notes(), ["duplicate_rank"])


class FilesAndNames(KernwireTest):
    def test_a_part_does_not_take_the_name_of_its_whole(self):
        self.write("t.json", window(1000))
        self.kernwire("import", "t.json", "--name", "train")
        self.kernwire("export", "train", "--until", "90us", "-o", "slice.kernwire")
        self.kernwire("import", "slice.kernwire")
        self.assertEqual(self.kernels("--session", "train"), {"work": 2})
        self.assertEqual(self.kernels("--session", "train-part"), {"work": 1})

    def test_show_takes_a_file(self):
        self.write("t.json", window(1000))
        self.assertIn("2 kernels", self.kernwire("show", "t.json").stdout)
        self.kernwire("report", "t.json")
        self.assertEqual(len(self.json("sessions")), 1)
