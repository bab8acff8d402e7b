"""Programs that the benchmark starts, some in a peer's environment.

`progress` runs each, given `MODULE PROGRESS_FILE ARGUMENTS_AS_JSON`.
"""
