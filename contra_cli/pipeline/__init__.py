"""The stages of a run, their tasks and their stored results. Start at `stages.py`."""
