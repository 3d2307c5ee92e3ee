"""HTTP, the cache, the browser and the search backends."""
