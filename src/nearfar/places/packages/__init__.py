"""`pkg:`: the packages that a project has installed, found by reading what is on disk and running nothing."""
