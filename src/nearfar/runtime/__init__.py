"""What all work runs on and is kept in: worker processes, threads, the memory cache and the disk store."""
