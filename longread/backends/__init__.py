"""Conversations in, text out."""
