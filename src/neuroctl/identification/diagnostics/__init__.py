"""What a log shows before any model is fitted."""
