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
#SBATCH --open-mode=append
#SBATCH --no-kill
#SBATCH --signal=B:TERM@120
set -euo pipefail

# A token, a folder and ports of this job's own, because other jobs may share the nodes.
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0
export RAY_TMPDIR=${RAY_TMPDIR:-/tmp}/ray-$SLURM_JOB_ID
start=(ray start --block --min-worker-port=0 --max-worker-port=0 --dashboard-agent-listen-port=0)

# Ray would count the whole node, and not the allocation. A quarter goes to its object store.
megabytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * SLURM_CPUS_PER_TASK))}
if ((quarter = megabytes * 2 ** 18)); then
  start+=("--memory=$((3 * quarter))" "--object-store-memory=$quarter")
fi

# This node's address as the job's last node sees it, and a free port. Nothing is sent.
last=$(scontrol show hostnames | tail -n 1)
last=$(sinfo --noheader --Node --nodes="$last" --format=%o | tail -n 1)
read -r head port < <(python - "$last" <<'PYTHON'
import socket, sys

route, free = socket.socket(type=socket.SOCK_DGRAM), socket.socket()
route.connect((sys.argv[1], 9))
free.bind((route.getsockname()[0], 0))
print(*free.getsockname())
PYTHON
)

# In some versions of SLURM, srun does not inherit the job's --cpus-per-task.
log=slurm-$SLURM_JOB_ID-ray.out
srun=(srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --export=ALL --output="$log" --open-mode=append)

# One CPU of the first node is left to the driver.
"${srun[@]}" --nodes=1 --ntasks=1 --nodelist="$SLURMD_NODENAME" "${start[@]}" --head \
  --node-ip-address="$head" --port="$port" --include-dashboard=false \
  --num-cpus=$((SLURM_CPUS_PER_TASK - 1)) &
until (: >"/dev/tcp/$head/$port") 2>/dev/null; do
  kill -0 $! 2>/dev/null || { echo "Ray's head node did not start. See $log." >&2; exit 1; }
  sleep 1
done

# The sweep does not wait for these. Each is put to work when it has joined.
if ((others = SLURM_JOB_NUM_NODES - 1)); then
  "${srun[@]}" --nodes=$others --ntasks=$others --exclude="$SLURMD_NODENAME" --no-kill \
    --kill-on-bad-exit=0 --wait=0 "${start[@]}" --address="$head:$port" \
    --num-cpus="$SLURM_CPUS_PER_TASK" &
fi

# With exec, the signal before the time limit reaches the sweep, which then writes its tables.
exec sweep run --address "$head:$port" "$@"
