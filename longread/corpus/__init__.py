"""From the sources that a user names to chunks, and the passages that point into them."""
