"""From what people and agents said, in any format, to events."""
