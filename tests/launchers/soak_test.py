"""Six members train with flat memory and bounded disk use.

Set OPRE_SOAK_MINUTES to run it. It prints its samples: pass pytest `-n0 -s`.
"""

import contextlib
import os
import signal
import statistics
import time

from absl.testing import absltest
import psutil

from opre.runs import folder as folder_lib
from tests.launchers import launches

_MINUTES = float(os.environ.get("OPRE_SOAK_MINUTES") or 0)
_SIZE, _SAMPLES = 6, 60
_MAX_GROWTH = 0.03
# Metrics and events are a log: about a kilobyte and a half for each record.
_MAX_LOG_BYTES_A_SECOND = _SIZE * 1000
_LOGS = (".jsonl", "tfevents")


def _pss(launch):
  total = 0
  for process in launch.processes():
    with contextlib.suppress(psutil.Error):
      total += process.memory_full_info().pss
  return total


def _disk(folder):
  """Returns the bytes of the logs, and of the rest but for snapshots."""
  logs = rest = 0
  for path in folder.path.rglob("*"):
    if path.is_file() and path.parent.name != "snapshots":
      if any(mark in path.name for mark in _LOGS):
        logs += path.stat().st_size
      elif path.suffix != ".partial":
        rest += path.stat().st_size
  return logs, rest


@absltest.skipUnless(_MINUTES, "It takes as long as it is told to.")
class SoakTest(absltest.TestCase):
  def test_memory_is_flat_and_disk_is_bounded(self):
    cwd = launches.temporary_folder(self)
    folder = folder_lib.Folder(cwd / "run")
    flags = [f"--population_size={_SIZE}", "--num_steps=1e12", "--logdir=run"]
    launch = launches.Launch(self, ["population", *flags], cwd)
    launch.wait_for_progress(folder, _SIZE)
    samples, began = [], time.monotonic()
    for _ in range(_SAMPLES):
      time.sleep(60 * _MINUTES / _SAMPLES)
      self.assertIsNone(launch.process.poll(), launch.output)
      samples.append((time.monotonic() - began, _pss(launch), *_disk(folder)))
      print(
        "{:6.0f} s: PSS {:,}, logs {:,}, other {:,} bytes".format(*samples[-1])
      )
    launch.signal_group(signal.SIGINT)
    self.assertEqual(launch.finish(), 130, launch.output)
    print(launch.output.splitlines()[-1])
    self.assertNotIn("Restarting", launch.output)

    # The first third is warm-up.
    seconds, pss, logs, rest = zip(*samples[_SAMPLES // 3 :], strict=True)
    span = seconds[-1] - seconds[0]
    slope = statistics.linear_regression(seconds, pss).slope
    growth = slope * span / statistics.median(pss)
    print(f"PSS {statistics.median(pss) / 1e6:.0f} MB, trend {growth:+.1%}")
    self.assertLess(growth, _MAX_GROWTH)
    self.assertLess((logs[-1] - logs[0]) / span, _MAX_LOG_BYTES_A_SECOND)
    self.assertLess(max(rest) - min(rest), 1_100_000)  # native.log's limit.


if __name__ == "__main__":
  absltest.main()
