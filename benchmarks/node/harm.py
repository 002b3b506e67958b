"""What a frozen or killed explainer costs the planner's other readers. Usage: harm.py [--rounds 20]

The planner sends arrays of 50 to 200 beliefs, and 200 kB on another topic, at 10 Hz to a reliable reader. Each
round watches that reader with no explainer, with one that runs, with it frozen, and after it is killed.
Run it with a network and shared memory of its own:

    unshare -n -m sh -c 'ip link set lo up && mount -t tmpfs tmpfs /dev/shm && python benchmarks/node/harm.py'
"""

import signal
import sys
import time
from collections import defaultdict
from pathlib import Path

import click
import numpy as np

sys.path.append(str(Path(__file__).parents[2] / "test" / "support"))
from bystanders import bystanders
from ros_processes import SHARED_MEMORY, Process, explainer, own_domain
from served_models import tables_folder


@click.command()
@click.option("--rounds", default=20)
@click.option("--seconds", default=4.0, help="Of each phase.")
@click.option("--shared-memory", is_flag=True, help="Leave Fast DDS at its defaults, as a baseline.")
def main(rounds, seconds, shared_memory):
    phases = defaultdict(list)
    command, variables = explainer(tables_folder()), SHARED_MEMORY if shared_memory else {}
    with own_domain() as domain, bystanders(domain, limit=3600) as others:

        def watch(phase):
            start = time.monotonic()
            time.sleep(seconds)
            phases[phase].append(others.since(start))

        for _ in range(rounds):
            watch("no explainer")
            with Process(command, domain, **variables) as node:
                while "explaining" not in node.output:
                    assert node.alive, node.output
                    time.sleep(0.1)
                time.sleep(1)
                watch("running")
                node.send(signal.SIGSTOP)
                watch("frozen")
                node.send(signal.SIGCONT)
                time.sleep(1)
                node.kill()
                watch("killed")
    for phase, deliveries in phases.items():
        delays = np.concatenate([delivery.delays for delivery in deliveries])
        p50, p99, worst = np.percentile(delays, (50, 99, 100))
        print(
            f"{phase}: {len(delays)} received, {sum(delivery.lost for delivery in deliveries)} lost, "
            f"{(delays > 100).sum()} over 100 ms; delay p50 {p50:.2f}, p99 {p99:.2f}, max {worst:.1f} ms"
        )


if __name__ == "__main__":
    main()
