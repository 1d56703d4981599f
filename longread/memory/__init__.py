"""What a model reads besides its prompt: text that was encoded earlier and kept on disk."""
