"""The test over the features of a table, and the experiments of the paper."""
