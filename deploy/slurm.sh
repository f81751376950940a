#!/bin/bash
# From an environment that has influence-sweep: sbatch slurm.sh study.toml [options of sweep run]
# If the job is pre-empted, SLURM queues it again and the sweep resumes.
#SBATCH --job-name=sweep
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --mem=64G
#SBATCH --time=12:00:00
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --signal=B:TERM@120
set -euo pipefail

# A token and a port of this job's own, because other users may share the nodes.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
export RAY_TMPDIR=/tmp/ray-$SLURM_JOB_ID
head=$(python -c 'import os, socket; print(socket.gethostbyname(os.environ["SLURMD_NODENAME"]))')
port=$((20000 + SLURM_JOB_ID % 10000))

# Ray would count the whole node, and not the allocation. A quarter goes to its object store.
quarter=$((SLURM_MEM_PER_NODE * 2 ** 18))
start=(ray start --block "--memory=$((3 * quarter))" "--object-store-memory=$quarter")

# One CPU of the first node is left to the driver.
srun --nodes=1 --ntasks=1 --nodelist="$SLURMD_NODENAME" "${start[@]}" --head --port="$port" \
  --node-ip-address="$head" --include-dashboard=false --num-cpus=$((SLURM_CPUS_PER_TASK - 1)) &
timeout 120 bash -c "until (: >/dev/tcp/$head/$port) 2>/dev/null; do sleep 1; done"

if ((SLURM_JOB_NUM_NODES > 1)); then
  others=$((SLURM_JOB_NUM_NODES - 1))
  srun --nodes=$others --ntasks=$others --exclude="$SLURMD_NODENAME" --no-kill --kill-on-bad-exit=0 \
    "${start[@]}" --address="$head:$port" --num-cpus="$SLURM_CPUS_PER_TASK" &
fi

# With exec, the signal before the time limit reaches the sweep, which then writes its tables.
exec sweep run --address "$head:$port" "$@"
