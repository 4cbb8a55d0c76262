"""What every use case builds on: the service, input checks, and transactions."""
