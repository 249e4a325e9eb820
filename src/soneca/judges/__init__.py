"""The three judgements: what lasts in a conversation, what replaces what, and what helps a prompt."""
