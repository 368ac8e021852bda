"""The error of a free run and its derivatives, for estimating states and weights alike."""
