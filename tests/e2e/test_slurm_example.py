"""deploy/slurm/profile.sbatch, under a real Slurm."""

import re
import unittest

from harness import KERNWIRE, REPOSITORY, STEPS, KernwireTest, wait_until
from slurm import WithSlurm

EXAMPLE = REPOSITORY / "deploy/slurm/profile.sbatch"


@unittest.skipUnless(EXAMPLE.exists(), "needs the checkout")
class SlurmExample(WithSlurm, KernwireTest):
    def test_its_output_names_one_session_with_every_rank(self):
        # These nodes have no GPUs that Slurm knows of.
        self.write("job", re.sub(r"#SBATCH --gpus.*\n", "", EXAMPLE.read_text()))
        self.slurm("sbatch", "--output=out", "job", STEPS, "work:3", env={"PATH": f"{KERNWIRE.parent}:{self.env['PATH']}"})
        wait_until(lambda: not self.slurm("squeue", "--noheader").stdout, "the job to end")
        output = (self.folder / "out").read_text()
        folders = re.findall(r"kernwire report (\S+)", output)
        self.assertEqual(len(folders), 1, output)
        self.assertEqual(self.rows("SELECT rank, count(*) FROM kernels GROUP BY 1 ORDER BY 1", "--session", folders[0]),
                         [(rank, 3) for rank in range(8)])
        self.assertEqual([session["name"] for session in self.json("sessions")], ["profile"])
