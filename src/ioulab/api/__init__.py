"""The public functions: evaluate, split, explain and evaluate_matrices."""
