"""From the bytes of a page to the piece of its text that the model is shown."""
