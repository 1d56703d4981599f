"""Word, PowerPoint and Excel files in the Office Open XML formats."""
