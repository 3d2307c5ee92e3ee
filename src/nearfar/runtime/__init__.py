"""Worker processes, threads, the memory cache and the disk store."""
