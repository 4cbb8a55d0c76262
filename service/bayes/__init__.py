"""Terms, in-memory counts, scoring methods and metrics. Knows neither HTTP nor SQL."""
