"""Sleep: four phases that consolidate, connect, decay and promote."""
