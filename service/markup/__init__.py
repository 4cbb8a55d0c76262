"""What a reader sees in HTML or in a mail. Nothing here fetches anything."""
