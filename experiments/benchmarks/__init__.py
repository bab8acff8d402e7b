"""The parts of `opre benchmark`: what runs, how it is timed, the table."""
