"""The `ray` command, for a small machine that stays in the foreground."""

import contextlib
import os
import sys
import time

if __name__ == "__main__":
  assert os.path.exists(os.path.expanduser("~/ray_bootstrap_config.yaml"))
  assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"
  assert os.environ["RAY_USAGE_STATS_REPORT_URL"] == "nowhere"
  from ray._private import services
  from ray.scripts import scripts

  if "--head" in sys.argv:
    assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"
  else:
    # A machine cannot join with that variable at 0, so it is told its address,
    # and only its helpers get the variable.
    services.get_node_ip_address = lambda *_: os.environ["HERE"]
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

  def get_node_patiently(*arguments, get_node=services.get_node):
    """Ray gives a node 30 s to start, which a busy machine can miss."""
    for _ in range(600):
      with contextlib.suppress(RuntimeError):
        return get_node(*arguments)
      time.sleep(1)
    return get_node(*arguments)

  services.get_node = get_node_patiently
  sys.argv += [
    "--block",
    "--num-cpus=1",
    f"--object-store-memory={80 * 2**20}",
    "--include-log-monitor=false",
    *(["--num-gpus=1", "--no-monitor"] if "--head" in sys.argv else []),
    # A node waits only 15 s for a helper that picks a port of its own.
    "--dashboard-agent-grpc-port=7001",
    "--dashboard-agent-listen-port=7002",
    "--metrics-export-port=7003",
    "--runtime-env-agent-port=7004",
  ]
  scripts.main()
