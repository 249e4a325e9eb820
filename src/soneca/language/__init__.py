"""Portuguese and English: terms, passages, dates, cues and the models that read text."""
