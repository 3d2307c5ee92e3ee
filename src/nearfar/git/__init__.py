"""Running git without a repository's own configuration: logs, diffs, and the files of a commit."""
