"""A team's repositories in an OpenSearch cluster: filling it, and serving `catalog:` from it."""
