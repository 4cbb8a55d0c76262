"""Works out what a file does not state: its delimiter, its header and its columns."""
