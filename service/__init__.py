"""bayesd: a text classifier behind HTTP that learns by counting."""
