"""Arguments and rendering. Nothing here imports torch."""
