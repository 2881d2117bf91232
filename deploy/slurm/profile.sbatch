#!/bin/bash
# Profiles every rank of a job into one session:
#   sbatch profile.sbatch python train.py
# Set the size to your job's, here or on sbatch's command line.
#SBATCH --job-name=profile
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --time=00:30:00
set -euo pipefail

(($#)) || { echo "usage: sbatch profile.sbatch PROGRAM [ARGUMENT...]" >&2 && exit 2; }

# Kernwire must be on the nodes' PATH. The tarball, unpacked on a shared file system, is enough.
# After `kernwire login`, ranks stream to that collector. With no login, each writes a recording
# into kernwire-SESSION/ here, and the job's output ends with the `kernwire report` that opens it.
# To record fewer ranks of a large job, add `--ranks 0,8-15`.
srun kernwire run --name "$SLURM_JOB_NAME" --tag "slurm_job=$SLURM_JOB_ID" -- "$@"
