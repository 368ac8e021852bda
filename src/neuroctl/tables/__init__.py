"""A table's rows: categories, outliers, splits, range, and a network's error on them."""
