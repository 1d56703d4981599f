"""Asking and summarizing: what to read, and which drafted sentences to keep."""
