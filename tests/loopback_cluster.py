"""A head without CPUs on loopback, to which each line of input adds a node. Needs no root."""

import json
import os
import sys
from contextlib import ExitStack

from sweep.execution.ray import session

os.environ |= {
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "300",
    "RAY_health_check_timeout_ms": "2000",
    "RAY_health_check_failure_threshold": "3",
}
with ExitStack() as stack:
    session._on_ray(stack, lambda: session._start_local(stack, cpus=0), None, on_cluster=False)
    import ray
    from ray._private.node import Node
    from ray._private.parameter import RayParams

    address = ray.get_runtime_context().gcs_address
    settings = {name: value for name, value in os.environ.items() if name.startswith("RAY_")}
    print(json.dumps([address, settings]), flush=True)
    nodes = []
    for _ in sys.stdin:
        given = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 10**8}
        nodes.append(Node(RayParams(gcs_address=address, node_ip_address="127.0.0.1", **given)))
        print(nodes[-1].all_processes["raylet"][0].process.pid, flush=True)
