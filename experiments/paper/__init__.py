"""The paper's experiments: their design, their jobs and what they show."""
