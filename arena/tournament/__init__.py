"""The round robin: spec, then schedule, then referee, then store."""
