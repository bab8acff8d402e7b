"""Cores and memory follow a container's or a job's control groups."""

import math
import os
import pathlib
import tempfile
from unittest import mock

from absl.testing import absltest
from absl.testing import parameterized

from opre.core import cgroups
from opre.core import cpu_count


def _v1(folder, quota):
  return {
    f"cpu/{folder}/cpu.cfs_quota_us": f"{quota}\n",
    f"cpu/{folder}/cpu.cfs_period_us": "100000\n",
  }


class CpuCountTest(parameterized.TestCase):
  def _machine(self, membership, files):
    root = pathlib.Path(self.enter_context(tempfile.TemporaryDirectory()))
    for name, text in {"self": membership, **files}.items():
      if text is not None:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    self.enter_context(
      mock.patch.multiple(cgroups, _ROOT=root, _MEMBERSHIP=root / "self")
    )
    self.enter_context(
      mock.patch.object(
        os, "sched_getaffinity", lambda _: range(16), create=True
      )
    )

  @parameterized.named_parameters(
    ("not_linux", None, {}, 16),
    ("v2_container", "0::/\n", {"cpu.max": "400000 100000\n"}, 4),
    ("v2_none", "0::/\n", {"cpu.max": "max 100000\n"}, 16),
    ("v2_part_of_a_core", "0::/\n", {"cpu.max": "5000 50000\n"}, 1),
    ("v2_above_taskset", "0::/\n", {"cpu.max": "6400000 100000\n"}, 16),
    (
      "v2_parent_is_tighter",
      "0::/pod/job\n",
      {"pod/cpu.max": "250000 100000\n", "pod/job/cpu.max": "800000 100000\n"},
      3,
    ),
    ("v1_container", "3:cpu,cpuacct:/docker/a\n", _v1(".", 200000), 2),
    ("v1_none", "3:cpu:/\n", _v1(".", -1), 16),
    ("v1_job", "3:cpu:/job\n0::/\n", _v1(".", -1) | _v1("job", 500000), 5),
    ("v1_anothers", "4:cpuset:/b\n3:cpu:/a\n", _v1("b", 100000), 16),
  )
  def test_cores(self, membership, files, cores):
    self._machine(membership, files)
    self.assertEqual(cpu_count.available(), cores)

  @parameterized.parameters(
    ("0::/a/b\n", {"a/memory.max": "700\n", "a/b/memory.max": "max\n"}, 700),
    ("4:memory:/a\n", {"memory/a/memory.limit_in_bytes": "900\n"}, 900),
    ("0::/\n", {}, math.inf),
  )
  def test_memory(self, membership, files, limit):
    self._machine(membership, files)
    self.assertEqual(cgroups.memory(), limit)


if __name__ == "__main__":
  absltest.main()
