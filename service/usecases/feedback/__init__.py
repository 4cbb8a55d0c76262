"""Learning from people's verdicts, and queuing texts for them to review."""
