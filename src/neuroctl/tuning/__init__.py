"""Loop tuning: from a log or a model to settings for any PID block."""
