"""From kernels to C and Structured Text. docs/architecture.md has the subset of Python.

`front` reads kernels with their real arguments into the form of `ir`, and `prune` drops what is
never used. `c` prints that form. `inline` flattens it for `st` to print, and for `cost` to count.
"""
