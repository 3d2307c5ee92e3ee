"""The libraries of Maven and Gradle projects: which versions a build would choose, and their jars on disk."""
