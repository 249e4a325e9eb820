"""The phrases that the compiler listens for: in statements, in replies, and in an agent's reports."""
