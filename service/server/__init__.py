"""Serving the Flask application under gunicorn, with uvicorn's worker."""
