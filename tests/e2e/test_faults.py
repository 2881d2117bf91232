"""Nothing that was acknowledged is lost, and nothing is stored twice, whatever fails.

FAULT_SEED chooses the faults and their moments, and FAULT_ROUNDS how many rounds there are. The
first six have every kind. FAULTS=A,B,C gives each round those three instead.
"""

import collections
import os
import random
import sys
import time

from faults import ANY_TIME, FATAL, IN_SEALING, MID_RUN, ROUNDS, SEED, Faults, deal
from harness import KERNWIRE, STEPS, FleetTest, is_alive, parent_of, wait_until

CHOSEN = os.environ.get("FAULTS", "").replace(",", " ").split()
PARTS, BURSTS, KERNELS, MARKS = 4, 8, 150, 200

# What a session holds, and a digest of its times.
CONTENTS = """
    WITH k AS (SELECT session, count(*) AS kernels, count(DISTINCT correlation) AS distinct_kernels,
                      max(correlation) AS last, bit_xor(hash(correlation, duration_ns))::TEXT AS digest
               FROM kernels GROUP BY 1),
         c AS (SELECT session, count(*) AS launches, count(*) FILTER (correlation <= last) AS launches_so_far
               FROM api_calls JOIN k USING (session) WHERE name = 'cuLaunchKernel' GROUP BY 1)
    SELECT session, state, exit_code, kernels, distinct_kernels, launches, launches_so_far, digest,
           (SELECT count(*) FROM marks m WHERE m.session = s.session) AS marks,
           (SELECT count(*) FROM syncs y WHERE y.session = s.session) AS syncs,
           (SELECT count(*) FROM processes p WHERE p.session = s.session AND cupti_path IS NOT NULL) AS processes,
           (SELECT count(*) FROM losses l WHERE l.session = s.session) AS losses,
           (SELECT count(*) FROM missing_batches b WHERE b.session = s.session) AS gaps,
           (SELECT string_agg(code) FROM notes n WHERE n.session = s.session) AS notes
    FROM sessions s JOIN k USING (session) JOIN c USING (session)"""


def line(part, burst):
    return f"part {part}, burst {burst} ".ljust(700, ".")


class SeededFaults(Faults, FleetTest):
    def begin_part(self):
        self.touch(f"{self.round}/begin{self.part}")

    def await_part(self):
        self.wait_for(f"{self.round}/end{self.part}")

    def launch(self, *argv):
        """A launch may meet a connection that the last fault has just broken. It must then say so, and start nothing."""
        id_file = self.folder / "id"
        id_file.unlink(missing_ok=True)
        for _ in range(3):
            self.wait_for_agent()
            with (self.folder / f"{self.round}/output").open("w") as output:
                run = self.spawn(KERNWIRE, *self.run_arguments(argv, ["--quiet"], None), stdout=output)
            wait_until(lambda: id_file.exists() or run.poll() is not None, "the launch")
            if id_file.exists():
                return run
            self.assertRegex(run.communicate()[1], "did not take up the run|no agent is connected")
            self.assertFalse((self.folder / f"{self.round}/starts").exists())
        self.fail("three launches in a row were refused")

    def begin_round(self):
        (self.folder / str(self.round)).mkdir()
        steps = []
        for part in range(PARTS):
            steps.append(f"wait:{self.round}/begin{part}")
            for burst in range(BURSTS):
                steps += [f"work:{KERNELS}", f"marks:{MARKS}", f"print:{line(part, burst)}", "sleep:40"]
            steps.append(f"touch:{self.round}/end{part}")
        earlier = set(self.spool.root.iterdir())
        run = self.launch("sh", "-c", f'echo $$ >>{self.round}/starts; exec "$@"', "sh", STEPS, *steps, "exit:7")
        self.session = wait_until((self.folder / "id").read_text, "the id").strip()
        self.part = 0
        self.begin_part()
        self.await_part()
        (self.source,) = (path.name for path in set(self.spool.root.iterdir()) - earlier if path.is_dir())
        self.program = int((self.folder / f"{self.round}/starts").read_text())
        self.own_agent = parent_of(self.program)
        wait_until(self.acknowledged, "the first kernels")
        return run

    def play_round(self, faults):
        """Returns what the session must hold from now on."""
        run = self.begin_round()
        self.floor = None
        for self.part, fault in enumerate(faults, 1):
            self.story.append(fault)
            getattr(self, fault)()
            if fault != "agent_loses_power":
                self.await_part()
        wait_until(lambda: not is_alive(self.program), "the program's end")
        self.assertEqual((self.folder / f"{self.round}/starts").read_text(), f"{self.program}\n")
        if self.floor is not None:
            self.kill(run)
            return self.floor
        self.finish(run, 7)
        (contents,) = self.query(CONTENTS, "--session", self.session)
        printed = "".join(line(part, burst) + "\n" for part in range(PARTS) for burst in range(BURSTS))
        kernels = PARTS * BURSTS * KERNELS
        self.assertEqual(contents, {
            **contents, "state": "failed", "exit_code": 7, "kernels": kernels, "distinct_kernels": kernels,
            "launches": kernels, "marks": PARTS * BURSTS * MARKS, "syncs": PARTS * BURSTS, "processes": 1,
            "losses": 0, "gaps": 0, "notes": None})
        for output in ((self.folder / f"{self.round}/output").read_text(), self.kernwire("logs", self.session).stdout):
            self.assertTrue(output == printed, f"{len(output)} bytes of output, not {len(printed)}")
        return contents

    def assert_cut_short(self, contents, acknowledged):
        """It has the program's first kernels, each once and with no hole."""
        self.assertGreaterEqual(contents["kernels"], acknowledged)
        self.assertEqual((contents["distinct_kernels"], contents["launches_so_far"], contents["gaps"]),
                         (contents["kernels"], contents["kernels"], 0))
        if contents["state"] == "failed":  # the agent had finished already
            self.assertEqual(contents["kernels"], PARTS * BURSTS * KERNELS)
        else:
            self.assertEqual(contents["state"], "interrupted")

    def test_every_record_is_stored_once(self):
        dealer = random.Random(SEED)
        early, late = deal(dealer, ANY_TIME + MID_RUN), deal(dealer, [*IN_SEALING, *FATAL, None])
        at_the_end = deal(dealer, ANY_TIME)
        expected, stories, kinds, self.trapped = {}, {}, collections.Counter(), 0
        for self.round in range(ROUNDS):
            self.chance = random.Random(f"{SEED} {self.round}")
            faults = CHOSEN or [next(early), next(early), next(late) or next(at_the_end)]
            kinds.update(faults)
            self.story = [f"seed {SEED}, round {self.round}:"]
            try:
                outcome = self.play_round(faults)
            except AssertionError as error:
                logs = [text[:200] for name in ("server.log", "node17.log")
                        for text in (self.folder / name).read_text().splitlines()[-8:]]
                raise AssertionError("\n".join([" ".join(self.story), *logs])) from error
            expected[self.session], stories[self.session] = outcome, " ".join(self.story)

        wait_until(lambda: all(s["state"] != "running" for s in self.json("sessions")) or time.sleep(0.5), "the ends")
        self.server.terminate()
        self.assertEqual(self.server.wait(), 0)
        self.store.cut_power(self.chance, 0)
        self.start_server()
        wait_until(lambda: all(s["state"] != "running" for s in self.json("sessions")) or time.sleep(0.5), "the ends")
        stored = {row["session"]: row for row in self.query(CONTENTS, "--all")}
        self.assertEqual(set(stored), set(expected))
        for session, outcome in expected.items():
            with self.subTest(stories[session]):
                if isinstance(outcome, int):
                    self.assert_cut_short(stored[session], outcome)
                else:
                    self.assertEqual(stored[session], outcome)
        if ROUNDS >= 6 and not CHOSEN:
            self.assertEqual(set(kinds), {*ANY_TIME, *MID_RUN, *IN_SEALING, *FATAL})
        print(f"\nseed {SEED}, {ROUNDS} rounds: {dict(sorted(kinds.items()))}; the collector died "
              f"{self.trapped} times between two steps on its disk", file=sys.stderr)
