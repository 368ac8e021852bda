"""From a model to a tuned controller."""
