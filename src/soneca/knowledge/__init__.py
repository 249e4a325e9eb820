"""From turns to items, and what is still true among them."""
