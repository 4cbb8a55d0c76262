"""What the HTTP doors share: who may call, reading bodies, replies, logs and metrics."""
