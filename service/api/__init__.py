"""The REST API: JSON over HTTP, in front of the use cases."""
