"""Acting as a machine learning backend for Label Studio."""
