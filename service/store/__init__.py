"""The SQL tables and statements. Functions take the connection of a running transaction."""
