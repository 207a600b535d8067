"""The stages, and when each is out of date. Snakemake's rules and `refresh` both follow these."""
