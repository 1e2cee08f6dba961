"""The test over the features of a table, and the experiments of the paper."""

# Here, so that `--help` can show them without importing scikit-learn.
TRAIN_FRACTION = 0.5  # Set by judgement; `benchmarks/tables.py fdr --train-fraction` measures others.
EXPERIMENT_NAMES = (
    "fcauc",
    "default-conditional",
    "calibration",
    "misspecification",
    "sample-size",
    "celiac",
)
RUNS_PER_STUDY = 20
