"""Response models and conditionals for tables of features."""
