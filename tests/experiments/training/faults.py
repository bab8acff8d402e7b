"""Wraps real nodes so that a test can watch them and break them on cue."""

import json
import os
import pathlib
import socket
import threading

import psutil


def build(real, cues, name, placement):
  """Builds a node on a machine that has a logical device for each member."""
  import tensorflow as tf

  (cpu,) = tf.config.list_physical_devices("CPU")
  halves = [tf.config.LogicalDeviceConfiguration()] * 2
  tf.config.set_logical_device_configuration(cpu, halves)
  from opre.agents import population_actor

  facts = {"pid": os.getpid(), "cuda": os.environ.get("CUDA_VISIBLE_DEVICES")}
  actor = population_actor.PopulationActor

  def recording(*arguments):
    facts["seed"] = arguments[-1]
    return actor(*arguments)

  population_actor.PopulationActor = recording
  worker = real(placement)
  if name.startswith("learner"):
    variables = worker._learner._state().values()
    facts["devices"] = sorted({v.device.rpartition("/")[2] for v in variables})
  facts["threads"] = tf.config.threading.get_intra_op_parallelism_threads()
  facts["listens_on"] = [
    _interface(connection.fd)
    for connection in psutil.Process().net_connections()
    if connection.status == psutil.CONN_LISTEN
  ]
  with (cues / f"{name}.jsonl").open("a") as file:
    print(json.dumps(facts), file=file)
  step, cue = worker.step, cues / name

  def faulty_step():
    if cue.exists():
      fault = cue.read_text()
      cue.unlink()
      _FAULTS[fault](worker)
    return step()

  worker.step = faulty_step
  return worker


def _interface(fd):
  with socket.socket(fileno=os.dup(fd)) as listener:
    name = listener.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16)
  return name.rstrip(b"\0").decode()


def _poison(member):
  for variable in member._learner.variables.values():
    variable.assign(variable * float("nan"))


def _fill_disk_under_events(_):
  (events,) = [f for f in psutil.Process().open_files() if "tfevents" in f.path]
  os.dup2(os.open("/dev/full", os.O_WRONLY), events.fd)


def _fill_disk_under_checkpoint(member):
  partial = pathlib.Path(member._files.path, ".checkpoint.npz.partial")
  partial.symlink_to("/dev/full")


_FAULTS = {
  "nan": _poison,
  "full_events": _fill_disk_under_events,
  "full_checkpoint": _fill_disk_under_checkpoint,
  "deadlock": lambda _: threading.Event().wait(),
}
