"""From what a model wrote to claims that the source bears out, and their citations."""
