"""The test over the features of a table, and the experiments of the paper."""

# Here, so that `--help` can show them without importing scikit-learn.
TRAIN_FRACTION = 0.5
EXPERIMENT_NAMES = ("fcauc", "calibration", "misspecification", "sample-size", "celiac")
