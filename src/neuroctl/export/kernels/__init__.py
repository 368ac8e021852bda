"""Kernels that are only ever translated: the calls around an exported model."""
