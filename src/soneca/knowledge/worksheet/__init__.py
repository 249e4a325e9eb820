"""Has a model read what the local judges may have missed: the user's own agent, or a configured LLM."""
