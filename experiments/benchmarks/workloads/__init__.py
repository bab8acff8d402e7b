"""Programs that the benchmark starts, some in a peer's environment.

Each is run as `python -m MODULE PROGRESS_FILE ARGUMENTS_AS_JSON`.
"""
