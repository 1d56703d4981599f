"""Chunks and a query in, a ranking out."""
