"""The stages, each a function of a job: ingest, split, count, score and report."""
