"""Running the service: keys, backups, consistency checks and background jobs."""
