"""Results as people read them: the page, the exported files, and replays."""
