"""One reader for each kind of model. They differ in their prompts and in what they read besides the window."""
