"""The experiments of the paper."""

# Here, so that `--help` can show them without importing scikit-learn.
EXPERIMENT_NAMES = (
    "fcauc",
    "default-conditional",
    "calibration",
    "misspecification",
    "sample-size",
    "celiac",
)
RUNS_PER_STUDY = 20
