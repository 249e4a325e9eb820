"""What a model is handed: the pack for a prompt, the always-on layers and the window."""
