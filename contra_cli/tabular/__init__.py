"""The randomization test over the features of a table."""

# Here, so that `--help` can show it without importing scikit-learn.
TRAIN_FRACTION = 0.5  # Chosen; `benchmarks/tables.py fdr --train-fraction` measures others.
