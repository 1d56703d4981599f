"""Text and its units: documents, sentences, terms and languages."""
