"""How rows are divided into splits and folds."""
