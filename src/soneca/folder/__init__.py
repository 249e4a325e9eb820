"""`.memoria/`: the memory rendered as files, and what is written there read back."""
