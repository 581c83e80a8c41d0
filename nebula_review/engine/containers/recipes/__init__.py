"""Where a repository says how it builds its images: CI workflows, build scripts and other Compose files."""
