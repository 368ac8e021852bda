"""Servers on loopback that hold a simulated plant's signals."""
