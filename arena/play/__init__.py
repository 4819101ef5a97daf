"""The match engine, and the ways to play many games with it or without Python."""
