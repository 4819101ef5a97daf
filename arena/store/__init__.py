"""`results.sqlite`: the record from which every figure of a run is derived."""
