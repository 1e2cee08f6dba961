"""TSVs, the report and the run directory."""
