"""The paper's studies as commands: `python -m bench.studies STUDY LOG --out DIR`."""
