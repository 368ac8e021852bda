"""From a log to a dynamic model: fitting a given structure, and the search for one."""
