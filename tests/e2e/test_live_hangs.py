"""What `show` and `top` say of a program while it hangs, and of one that was asked to stop."""

from __future__ import annotations

import signal
from typing import Any

from harness import STEPS, FleetTest, KernwireTest, wait_until

SECOND = 1_000_000_000


class LiveHangs:
    def open_now(self: Any) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = self.json("show")["open_now"]
        return rows

    def test_open_ranges_are_listed_until_they_end(self: Any) -> None:
        run = self.begin(STEPS, "push:epoch", "push:done", "pop", "push:barrier", "wait:go", "pop", "wait:more", "pop",
                         "wait:end")
        wait_until(lambda: [row["name"] for row in self.open_now()] == ["epoch", "barrier"], "both ranges")
        wait_until(lambda: self.open_now()[1]["open_ns"] > 2 * SECOND, "its time to grow")
        self.assertRegex(self.kernwire("show").stdout, r"Open now\n.*Open for.*\n.* s +epoch\n.* s +barrier\n")
        self.assertRegex(self.kernwire("top").stdout, r"\d s .* range +barrier\n")
        self.touch("go")
        wait_until(lambda: [row["name"] for row in self.open_now()] == ["epoch"], "the inner one to end")
        self.touch("more")
        wait_until(lambda: not self.open_now(), "both to end")
        self.touch("end")
        self.finish(run)
        self.assertEqual(self.value("SELECT count(duration_ns) FROM ranges"), 3)

    def test_a_stuck_gpu_is_busy_and_its_kernel_is_named(self: Any) -> None:
        run = self.begin(STEPS, "work:3", "sync", "spin:600000", "other:2", "sync")
        wait_until(lambda: len(self.open_now()) == 2, "the launches")
        self.assertEqual([(row["kind"], row["name"], row["launches"]) for row in self.open_now()],
                         [("kernel", "spin", 1), ("kernel", "other", 2)])
        wait_until(lambda: self.json("top")["gpus"][0]["busy_share"] == 1, "a busy GPU")
        self.assertRegex(self.kernwire("top").stdout, r"\d s .* kernel +spin\n")
        self.kernwire("cancel")
        self.finish(run, 128 + signal.SIGTERM)
        self.assertEqual((self.kernels(), self.open_now()), ({"work": 3, "spin": 1, "other": 2}, []))

    def test_a_long_kernel_that_was_listed_keeps_its_time(self: Any) -> None:
        run = self.begin(STEPS, "work:3", "spin:8000", "sync", "wait:end", options=["--strict"])
        wait_until(lambda: [row["name"] for row in self.open_now()] == ["spin"], "the kernel")
        wait_until(lambda: not self.open_now(), "its end")
        self.touch("end")
        self.finish(run)
        self.assertEqual((self.value("SELECT count(duration_ns) FROM kernels"), self.notes()), (4, {}))
        self.assertAlmostEqual(self.value("SELECT max(duration_ns) FROM kernels") / SECOND, 8, delta=0.5)

    def test_a_run_that_is_asked_to_stop_has_not_failed(self: Any) -> None:
        for stop in (lambda run: self.kernwire("cancel"), lambda run: run.terminate()):
            run = self.begin(STEPS, "work:1", "wait:never")
            self.wait_for_kernels(1)
            stop(run)
            self.finish(run, 128 + signal.SIGTERM)
            self.assertIn(" was cancelled after ", self.kernwire("show").stdout)
            self.assert_note("cancelled")
        self.profile(STEPS, "work:1", "signal:15", status=128 + signal.SIGTERM)
        self.assertEqual([session["state"] for session in self.json("sessions")], ["failed", "cancelled", "cancelled"])
        self.assertEqual(len(self.json("sessions", "--state", "cancelled")), 2)


class LocalLiveHangs(LiveHangs, KernwireTest):
    pass


class RemoteLiveHangs(LiveHangs, FleetTest):
    pass
