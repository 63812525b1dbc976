"""From the text of cells to numbers, categories and missing values."""
