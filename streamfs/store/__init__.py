"""Everything that talks to Redis: keys, scripts, commits, compaction, readers and the embedded server."""
