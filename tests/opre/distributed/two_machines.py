"""A Ray cluster on loopback: a head for learners and a node for actors.

Each line of input replaces the actors' node. Start it only with
`ray_cluster.loopback_variables` in its environment.
"""

import contextlib
import os
import sys
import time

if __name__ == "__main__":
  assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
  assert os.path.exists(os.path.expanduser("~/ray_bootstrap_config.yaml"))
  assert os.environ["RAY_USAGE_STATS_REPORT_URL"] == "nowhere"
  import portpicker
  from ray import cluster_utils
  from ray._private import services

  def get_node_patiently(*arguments, get_node=services.get_node):
    """Ray gives a node 30 s to start, which a busy machine can miss."""
    for _ in range(600):
      with contextlib.suppress(RuntimeError):
        return get_node(*arguments)
      time.sleep(1)
    return get_node(*arguments)

  services.get_node = get_node_patiently

  def add(role, **arguments):
    # A node waits only 15 s for a helper that picks a port of its own.
    helpers = ("metrics_agent", "metrics_export", "runtime_env_agent")
    for name in (*helpers, "dashboard_agent_listen"):
      arguments[f"{name}_port"] = portpicker.pick_unused_port()
    return cluster.add_node(
      num_cpus=1,
      include_log_monitor=False,
      resources={f"opre_{role}": 1},
      object_store_memory=80 * 2**20,
      **arguments,
    )

  def raylet(node):
    return node.all_processes["raylet"][0].process.pid

  cluster = cluster_utils.Cluster()
  head = add(
    "learner",
    num_gpus=1,
    include_dashboard=False,
    no_monitor=True,
  )
  print(f"head {cluster.address} {raylet(head)}", flush=True)
  while True:
    node = add("actor")
    print(f"node {raylet(node)}", flush=True)
    if not sys.stdin.readline():
      break
    cluster.remove_node(node, allow_graceful=False)
  cluster.shutdown()
