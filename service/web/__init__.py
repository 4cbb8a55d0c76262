"""What the API and the console share: access checks, reading bodies, replies and request logs."""
